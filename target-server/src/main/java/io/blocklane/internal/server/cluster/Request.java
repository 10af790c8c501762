package io.blocklane.internal.server.cluster;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.store.ReplicaAccess;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpace;
import java.io.IOException;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** What one node asks of another, or of itself. All but {@link Ask} are safe to repeat. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "request")
sealed interface Request<R> {
    Class<R> answerType();

    R serve(Node node) throws IOException;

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

        @Override
        public NodeReport serve(Node node) throws IOException {
            node.admit(name, directory, Math.max(level, ClusterMap.FIRST_LEVEL));
            return node.report();
        }
    }

    /** The node's status, as the API has it. Needs {@link Feature#NODE_STATUS}. */
    @JsonTypeName("Status")
    record Status() implements Request<String> {
        @Override
        public Class<String> answerType() {
            return String.class;
        }

        @Override
        public String serve(Node node) throws IOException {
            return node.statusSource.measure();
        }
    }

    // The catalog.

    @JsonTypeName("CatalogVersion")
    record CatalogVersion() implements Request<Long> {
        @Override
        public Class<Long> answerType() {
            return Long.class;
        }

        @Override
        public Long serve(Node node) throws IOException {
            Leadership lead = node.group(Group.CATALOG).leadership();
            long version = node.catalog().version();
            lead.prove();
            return version;
        }
    }

    /** @param writer random, so that a repetition is known for one */
    @JsonTypeName("ChangeCatalog")
    record ChangeCatalog(
            @JsonProperty("version") long version,
            @JsonProperty("writer") String writer,
            @JsonProperty("edits") List<Records.Edit> edits)
            implements Simple {
        @Override
        public Boolean serve(Node node) throws IOException {
            return node.catalog().commit(this);
        }
    }

    @JsonTypeName("AwaitCatalog")
    record AwaitCatalog(@JsonProperty("version") long version) implements Simple {
        @Override
        public Boolean serve(Node node) throws IOException {
            node.catalog().awaitEnforced(version);
            return true;
        }
    }

    /**
     * From now on, no leader of the group serves by an older catalog. With that, it makes a change that it owes. The
     * answer is false if that change cannot apply, and so was not proposed.
     */
    @JsonTypeName("Advance")
    record Advance(
            @JsonProperty("group") int group,
            @JsonProperty("catalogVersion") long catalogVersion,
            @JsonProperty("owed") Header.@Nullable Owed owed)
            implements Simple {
        static final String CATALOG_VERSION = "catalog-version";
        static final String SERIAL = "serial";

        @Override
        public Boolean serve(Node node) throws IOException {
            Leadership lead = node.group(group).leadership();
            node.catalog().awaitEnforced(catalogVersion);
            AtomicBoolean possible = new AtomicBoolean(true);
            lead.take(() -> {
                Records.Edit floor = new Records.Put(
                        CATALOG_VERSION,
                        Long.toString(Math.max(catalogVersion, lead.replica().number(CATALOG_VERSION))));
                if (owed != null && owed.serial() > lead.replica().number(SERIAL)) {
                    if (Step.canApply(owed.change(), lead.replica().lines())) {
                        return new Step(
                                List.of(owed.change()),
                                List.of(floor, new Records.Put(SERIAL, Long.toString(owed.serial()))));
                    }
                    possible.set(false);
                }
                return new Step(List.of(), List.of(floor));
            });
            if (!possible.get()) {
                node.reconciler().distrust(group);
            }
            return possible.get();
        }
    }

    /** Needs {@link Feature#VOLUME_FENCE}. */
    @JsonTypeName("RaiseFence")
    record RaiseFence(
            @JsonProperty("volume") long volume,
            @JsonProperty("catalogVersion") long catalogVersion) implements Simple {
        @Override
        public Boolean serve(Node node) throws IOException {
            return node.catalog().fences().raise(volume, catalogVersion);
        }
    }

    /** Whether the catalog now lists what the group holds. Needs {@link Feature#RECONCILE_REQUEST}. */
    @JsonTypeName("Reconcile")
    record Reconcile(@JsonProperty("group") int group) implements Simple {
        @Override
        public Boolean serve(Node node) throws IOException {
            return node.reconciler().reconcile(node.group(group));
        }
    }

    /** Has the catalog's group go on without nodes that are lost. */
    @JsonTypeName("Abandon")
    record Abandon(@JsonProperty("lost") List<String> lost) implements Simple {
        @Override
        public Boolean serve(Node node) {
            node.group(Group.CATALOG).keeper().salvage().abandon(lost);
            return true;
        }
    }

    // Volumes, on their leader.

    @JsonTypeName("Space")
    record Space(
            @JsonProperty("id") long id,
            @JsonProperty("snapshots") List<Long> snapshots) implements Request<VolumeSpace> {
        @Override
        public Class<VolumeSpace> answerType() {
            return VolumeSpace.class;
        }

        @Override
        public VolumeSpace serve(Node node) throws IOException {
            return node.groupOf(id).leadership().replica().store().space(id, snapshots);
        }
    }

    /** The answer to {@link SpaceOfEach}, in the order of its ids. */
    record Spaces(@JsonProperty("spaces") List<VolumeSpace> spaces) {}

    /** Needs {@link Feature#SPACE_OF_MANY}. */
    @JsonTypeName("SpaceOfEach")
    record SpaceOfEach(
            @JsonProperty("group") int group,
            @JsonProperty("ids") List<Long> ids) implements Request<Spaces> {
        @Override
        public Class<Spaces> answerType() {
            return Spaces.class;
        }

        @Override
        public Spaces serve(Node node) throws IOException {
            return new Spaces(node.group(group).leadership().replica().store().spaceOfSnapshots(ids));
        }
    }

    /** Whether the volume has the snapshot's content or, without one, none. */
    @JsonTypeName("Unchanged")
    record Unchanged(
            @JsonProperty("id") long id,
            @JsonProperty("snapshot") @Nullable Long snapshot) implements Simple {
        @Override
        public Boolean serve(Node node) throws IOException {
            Leadership lead = node.groupOf(id).leadership();
            Store store = lead.replica().store();
            boolean unchanged = snapshot == null ? !store.holdsData(id) : store.isUnchangedSince(id, snapshot);
            lead.prove();
            return unchanged;
        }
    }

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

        @Override
        public VolumeIo.Status serve(Node node) throws IOException {
            return ForwardedVolume.serve(node, this);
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

        @Override
        public String serve(Node node) throws IOException {
            node.groupOf(volume).leadership();
            return node.hosts().answer(volume, question);
        }
    }

    // Volumes, on any node.

    @JsonTypeName("Tell")
    record Tell(
            @JsonProperty("volume") long volume,
            @JsonProperty("news") String news) implements Simple {
        @Override
        public Boolean serve(Node node) throws IOException {
            node.hosts().hear(volume, news);
            return true;
        }
    }

    /** Empty if nobody is logged in to it there. */
    @JsonTypeName("UserOf")
    record UserOf(@JsonProperty("volume") long volume) implements Request<String> {
        @Override
        public Class<String> answerType() {
            return String.class;
        }

        @Override
        public String serve(Node node) {
            return node.hosts().userOf(volume).orElse("");
        }
    }

    /** Begins a round of digests, and returns its index. It takes {@link Feature#REPLICA_DIGESTS}. */
    @JsonTypeName("Verify")
    record Verify(@JsonProperty("group") int group) implements Request<Long> {
        @Override
        public Class<Long> answerType() {
            return Long.class;
        }

        @Override
        public Long serve(Node node) throws IOException {
            Waiting.result(node.group(group).leadership().proposeDigest());
            return node.group(group).keeper().verifier().report().round();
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

        @Override
        public Digests serve(Node node) throws IOException {
            return node.group(group).keeper().verifier().digestsAt(index);
        }
    }

    @JsonTypeName("Freeze")
    record Freeze(
            @JsonProperty("group") int group,
            @JsonProperty("holder") String holder) implements Request<Image> {
        @Override
        public Class<Image> answerType() {
            return Image.class;
        }

        @Override
        public Image serve(Node node) throws IOException {
            return node.group(group).joinedReplica().freeze(holder);
        }
    }

    @JsonTypeName("Thaw")
    record Thaw(
            @JsonProperty("group") int group,
            @JsonProperty("holder") String holder) implements Simple {
        @Override
        public Boolean serve(Node node) throws IOException {
            node.group(group).joinedReplica().thaw(holder);
            return true;
        }
    }

    /** Against another snapshot, against the state after an entry or, with neither, against zeros. */
    @JsonTypeName("Compare")
    record Compare(
            @JsonProperty("group") int group,
            @JsonProperty("snapshot") long snapshot,
            @JsonProperty("base") @Nullable Long base,
            @JsonProperty("afterIndex") @Nullable Long afterIndex,
            @JsonProperty("from") long from)
            implements Request<Differences> {
        Compare at(long offset) {
            return new Compare(group, snapshot, base, afterIndex, offset);
        }

        @Override
        public Class<Differences> answerType() {
            return Differences.class;
        }

        @Override
        public Differences serve(Node node) throws IOException {
            ReplicaAccess store = node.group(group).joinedReplica().store().replicaAccess();
            return afterIndex != null
                    ? store.changesSince(snapshot, Replica.sequenceAfter(afterIndex), from)
                    : store.differences(snapshot, base == null ? OptionalLong.empty() : OptionalLong.of(base), from);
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

        @Override
        public byte[] serve(Node node) throws IOException {
            return node.group(group).mender().serve(this);
        }
    }

    /** A block as it is after that entry, or a later one. */
    @JsonTypeName("FetchBlock")
    record FetchBlock(
            @JsonProperty("id") long id,
            @JsonProperty("offset") long offset,
            @JsonProperty("afterIndex") long afterIndex)
            implements Request<Mender.Block> {
        @Override
        public Class<Mender.Block> answerType() {
            return Mender.Block.class;
        }

        @Override
        public Mender.Block serve(Node node) throws IOException {
            return node.groupOf(id).mender().serve(this);
        }
    }
}
