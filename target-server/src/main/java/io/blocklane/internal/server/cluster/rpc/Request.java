package io.blocklane.internal.server.cluster.rpc;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.cluster.replica.Digests;
import io.blocklane.internal.server.cluster.replica.ResyncSnapshot;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpace;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one node asks of another, or of itself. All but {@link Ask} are safe to repeat. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "request")
public sealed interface Request<R> {
    Class<R> answerType();

    /** Answers requests, from other nodes and from this one. */
    interface Handler {
        <R> R serve(Request<R> request) throws IOException;
    }

    /** One that is answered with a yes or a no. */
    sealed interface Simple extends Request<Boolean> {
        @Override
        default Class<Boolean> answerType() {
            return Boolean.class;
        }
    }

    /** @param level as in {@link NodeReport} */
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

    /** The node's status, as the API has it. Needs the feature {@code NODE_STATUS}. */
    @JsonTypeName("Status")
    record Status() implements Request<String> {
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

    /** @param writer random, so that a repetition is known for one */
    @JsonTypeName("ChangeCatalog")
    record ChangeCatalog(
            @JsonProperty("version") long version,
            @JsonProperty("writer") String writer,
            @JsonProperty("edits") List<Records.Edit> edits)
            implements Simple {}

    @JsonTypeName("AwaitCatalog")
    record AwaitCatalog(@JsonProperty("version") long version) implements Simple {}

    /**
     * From now on, no leader of the group serves by an older catalog. With that, it makes a change that it owes. The
     * answer is false if that change cannot apply, and so was not proposed.
     */
    @JsonTypeName("Advance")
    record Advance(
            @JsonProperty("group") int group,
            @JsonProperty("catalogVersion") long catalogVersion,
            @JsonProperty("owed") Header.@Nullable Intent intent)
            implements Simple {}

    /** Needs the feature {@code VOLUME_FENCE}. */
    @JsonTypeName("RaiseFence")
    record RaiseFence(
            @JsonProperty("volume") long volume,
            @JsonProperty("catalogVersion") long catalogVersion) implements Simple {}

    /** Whether the catalog now lists what the group holds. Needs the feature {@code RECONCILE_REQUEST}. */
    @JsonTypeName("Reconcile")
    record Reconcile(@JsonProperty("group") int group) implements Simple {}

    /** Has the catalog's group go on without nodes that are lost. */
    @JsonTypeName("Abandon")
    record Abandon(@JsonProperty("lost") List<String> lost) implements Simple {}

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

    /** Needs the feature {@code SPACE_OF_MANY}. */
    @JsonTypeName("SpaceOfEach")
    record SpaceOfEach(
            @JsonProperty("group") int group,
            @JsonProperty("ids") List<Long> ids) implements Request<Spaces> {
        @Override
        public Class<Spaces> answerType() {
            return Spaces.class;
        }
    }

    /** Whether the volume has the snapshot's content or, without one, none. */
    @JsonTypeName("Unchanged")
    record Unchanged(
            @JsonProperty("id") long id,
            @JsonProperty("snapshot") @Nullable Long snapshot) implements Simple {}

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

    // Volumes, on any node.

    @JsonTypeName("Tell")
    record Tell(
            @JsonProperty("volume") long volume,
            @JsonProperty("news") String news) implements Simple {}

    /** Empty if nobody is logged in to it there. */
    @JsonTypeName("UserOf")
    record UserOf(@JsonProperty("volume") long volume) implements Request<String> {
        @Override
        public Class<String> answerType() {
            return String.class;
        }
    }

    /** Begins a round of digests, and returns its index. It takes the feature {@code REPLICA_DIGESTS}. */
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
    record Freeze(
            @JsonProperty("group") int group,
            @JsonProperty("holder") String holder) implements Request<ResyncSnapshot> {
        @Override
        public Class<ResyncSnapshot> answerType() {
            return ResyncSnapshot.class;
        }
    }

    @JsonTypeName("Thaw")
    record Thaw(
            @JsonProperty("group") int group,
            @JsonProperty("holder") String holder) implements Simple {}

    /** Against another snapshot, against the state after an entry or, with neither, against zeros. */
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

    /** The ranges' bytes, one after another; none if one is damaged. Other replicas know the snapshot as {@code origin}. */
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

    /** A block as it is after that entry, or a later one. */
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
