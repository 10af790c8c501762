package io.blocklane.internal.server.cluster.rpc;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.cluster.node.NodeQuestion;
import io.blocklane.internal.server.cluster.replica.Digests;
import io.blocklane.internal.server.cluster.replica.ResyncSnapshot;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpace;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one node asks of another, or of itself. All but {@link Ask} are safe to repeat. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "request")
public sealed interface Request<R> {
    Class<R> answerType();

    /** Answers requests, from other nodes and from this one. */
    interface Handler {
        <R> R serve(Request<R> request) throws IOException;
    }

    /** A request whose answer is a boolean. */
    sealed interface BooleanRequest extends Request<Boolean> {
        @Override
        default Class<Boolean> answerType() {
            return Boolean.class;
        }
    }

    /**
     * The heartbeat, which asks for the node's report.
     *
     * @param directory the id of the caller's data directory
     * @param level the highest feature level that the caller supports, as in {@link NodeReport}
     */
    @JsonTypeName("Hello")
    record Hello(
            @JsonProperty("name") String name,
            @JsonProperty("directory") String directory,
            @JsonProperty("level") int level)
            implements Request<NodeReport> {
        @Override
        public Class<NodeReport> answerType() {
            return NodeReport.class;
        }
    }

    /** Needs the feature {@code NODE_STATUS}. */
    @JsonTypeName("AskNode")
    record AskNode(@JsonProperty("question") NodeQuestion question) implements Request<String> {
        @Override
        public Class<String> answerType() {
            return String.class;
        }
    }

    // The catalog.

    @JsonTypeName("CatalogVersion")
    record CatalogVersion() implements Request<Long> {
        @Override
        public Class<Long> answerType() {
            return Long.class;
        }
    }

    /**
     * Commits the edits if the catalog is still at {@code version}.
     *
     * @param changeId a random id, by which the leader recognizes a repeated request
     */
    @JsonTypeName("ChangeCatalog")
    record ChangeCatalog(
            @JsonProperty("version") long version,
            @JsonProperty("writer") String changeId,
            @JsonProperty("edits") List<Records.Edit> edits)
            implements BooleanRequest {}

    @JsonTypeName("AwaitCatalog")
    record AwaitCatalog(@JsonProperty("version") long version) implements BooleanRequest {}

    /**
     * Raises the catalog version that the group's leaders need to at least {@code catalogVersion}, and applies the
     * intent, if any, in the same log entry. The answer is false if the intent cannot apply, and so was not proposed.
     */
    @JsonTypeName("Advance")
    record ApplyIntent(
            @JsonProperty("group") int group,
            @JsonProperty("catalogVersion") long catalogVersion,
            @JsonProperty("owed") Header.@Nullable Intent intent)
            implements BooleanRequest {
        public static ApplyIntent requireCatalogVersion(int group, long version) {
            return new ApplyIntent(group, version, null);
        }
    }

    /** Quiesces a volume until the catalog is past {@code catalogVersion}. Needs the feature {@code VOLUME_QUIESCE}. */
    @JsonTypeName("Quiesce")
    record Quiesce(
            @JsonProperty("volume") long volume,
            @JsonProperty("catalogVersion") long catalogVersion) implements BooleanRequest {}

    /**
     * Reconciles the group with the catalog, and answers whether the catalog now lists what the group holds. Needs the
     * feature {@code RECONCILE_REQUEST}.
     */
    @JsonTypeName("Reconcile")
    record Reconcile(@JsonProperty("group") int group) implements BooleanRequest {}

    /** Has the catalog's group go on without nodes that are lost. */
    @JsonTypeName("Abandon")
    record Abandon(@JsonProperty("lost") List<String> lost) implements BooleanRequest {}

    // Volumes, on their leader.

    @JsonTypeName("Space")
    record Space(
            @JsonProperty("id") long id,
            @JsonProperty("snapshots") List<Long> snapshots) implements Request<VolumeSpace> {
        @Override
        public Class<VolumeSpace> answerType() {
            return VolumeSpace.class;
        }
    }

    /** The answer to {@link SpaceOfEach}, in the order of its ids. */
    record Spaces(@JsonProperty("spaces") List<VolumeSpace> spaces) {}

    /** Asks for the space of several snapshots of one group. Needs the feature {@code SPACE_OF_MANY}. */
    @JsonTypeName("SpaceOfEach")
    record SpaceOfEach(
            @JsonProperty("group") int group,
            @JsonProperty("ids") List<Long> ids) implements Request<Spaces> {
        @Override
        public Class<Spaces> answerType() {
            return Spaces.class;
        }
    }

    /** Asks whether the volume still has the snapshot's content or, if {@code snapshot} is null, holds no data. */
    @JsonTypeName("Unchanged")
    record Unchanged(
            @JsonProperty("id") long id,
            @JsonProperty("snapshot") @Nullable Long snapshot) implements BooleanRequest {}

    /** @param data null for a discard */
    @JsonTypeName("Write")
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Write(
            @JsonProperty("id") long id,
            @JsonProperty("offset") long offset,
            @JsonProperty("length") int length,
            @JsonProperty("data") byte @Nullable [] data)
            implements Request<VolumeIo.Status> {
        @Override
        public Class<VolumeIo.Status> answerType() {
            return VolumeIo.Status.class;
        }
    }

    @JsonTypeName("Ask")
    record Ask(
            @JsonProperty("volume") long volume,
            @JsonProperty("question") String question) implements Request<String> {
        @Override
        public Class<String> answerType() {
            return String.class;
        }
    }

    // Moves between groups. All of these need the feature GROUP_MOVES.

    /** Asks the leader how snapshots are related in its store, and for the reservations of volumes. */
    @JsonTypeName("Inventory")
    record Inventory(
            @JsonProperty("group") int group,
            @JsonProperty("snapshots") List<Long> snapshots,
            @JsonProperty("volumes") List<Long> volumes)
            implements Request<Stock> {
        @Override
        public Class<Stock> answerType() {
            return Stock.class;
        }
    }

    /**
     * @param snapshots each comes after its ancestors
     * @param reservations each volume's reservation record
     */
    record Stock(
            @JsonProperty("snapshots") List<Item> snapshots,
            @JsonProperty("reservations") Map<Long, String> reservations) {
        /**
         * @param parent the nearest ancestor among the snapshots that were asked for
         * @param tree only snapshots of one tree can be compared
         */
        public record Item(
                @JsonProperty("spec") VolumeSpec spec,
                @JsonProperty("parent") @Nullable Long parent,
                @JsonProperty("tree") long tree) {}
    }

    @JsonTypeName("ContentDigests")
    record ContentDigests(
            @JsonProperty("group") int group,
            @JsonProperty("ids") List<Long> ids) implements Request<DigestsById> {
        @Override
        public Class<DigestsById> answerType() {
            return DigestsById.class;
        }
    }

    record DigestsById(@JsonProperty("digests") Map<Long, Long> digests) {}

    /** Asks which machines are logged in to any of these volumes and snapshots on that node. */
    @JsonTypeName("HostsOf")
    record HostsOf(@JsonProperty("ids") Set<Long> ids) implements Request<Hosts> {
        @Override
        public Class<Hosts> answerType() {
            return Hosts.class;
        }
    }

    record Hosts(@JsonProperty("machines") Set<String> machines) {}

    // Volumes, on any node.

    @JsonTypeName("Tell")
    record Tell(
            @JsonProperty("volume") long volume,
            @JsonProperty("news") String news) implements BooleanRequest {}

    /** Asks for one initiator that is logged in to the volume on that node. The answer is empty if there is none. */
    @JsonTypeName("UserOf")
    record UserOf(@JsonProperty("volume") long volume) implements Request<String> {
        @Override
        public Class<String> answerType() {
            return String.class;
        }
    }

    /** Begins a round of digests, and returns its log index. Needs the feature {@code REPLICA_DIGESTS}. */
    @JsonTypeName("Verify")
    record Verify(@JsonProperty("group") int group) implements Request<Long> {
        @Override
        public Class<Long> answerType() {
            return Long.class;
        }
    }

    // One replica.

    @JsonTypeName("DigestsAt")
    record DigestsAt(
            @JsonProperty("group") int group,
            @JsonProperty("index") long index) implements Request<Digests> {
        @Override
        public Class<Digests> answerType() {
            return Digests.class;
        }
    }

    @JsonTypeName("Freeze")
    record TakeResyncSnapshot(
            @JsonProperty("group") int group,
            @JsonProperty("holder") String holder) implements Request<ResyncSnapshot> {
        @Override
        public Class<ResyncSnapshot> answerType() {
            return ResyncSnapshot.class;
        }
    }

    @JsonTypeName("Thaw")
    record ReleaseResyncSnapshot(
            @JsonProperty("group") int group,
            @JsonProperty("holder") String holder) implements BooleanRequest {}

    /**
     * Finds the ranges, from offset {@code from} on, in which a snapshot differs from the snapshot {@code base}, from
     * the state after entry {@code afterIndex} or, if both are null, from zeros.
     */
    @JsonTypeName("Compare")
    record Compare(
            @JsonProperty("group") int group,
            @JsonProperty("snapshot") long snapshot,
            @JsonProperty("base") @Nullable Long base,
            @JsonProperty("afterIndex") @Nullable Long afterIndex,
            @JsonProperty("from") long from)
            implements Request<Differences> {
        public Compare at(long offset) {
            return new Compare(group, snapshot, base, afterIndex, offset);
        }

        @Override
        public Class<Differences> answerType() {
            return Differences.class;
        }
    }

    /**
     * Reads ranges of a snapshot. The answer has their bytes one after another, and is empty if a range is damaged.
     * {@code origin} is the id by which other replicas know the content, for repairing a block.
     */
    @JsonTypeName("Read")
    record Read(
            @JsonProperty("group") int group,
            @JsonProperty("snapshot") long snapshot,
            @JsonProperty("origin") long origin,
            @JsonProperty("ranges") List<Differences.Range> ranges)
            implements Request<byte[]> {
        @Override
        public Class<byte[]> answerType() {
            return byte[].class;
        }
    }

    /** Fetches one block, as it is after entry {@code afterIndex} or a later entry. */
    @JsonTypeName("FetchBlock")
    record FetchBlock(
            @JsonProperty("id") long id,
            @JsonProperty("offset") long offset,
            @JsonProperty("afterIndex") long afterIndex)
            implements Request<Block> {
        @Override
        public Class<Block> answerType() {
            return Block.class;
        }
    }

    /** @param lastIndex no entry after this one has changed the content */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Block(
            @JsonProperty("content") byte[] content,
            @JsonProperty("lastIndex") long lastIndex) {}
}
