package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpace;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Condition;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A cluster's volumes, as any node sees them. Space, health and scrubs are those of this node's own disk. */
final class ClusterVolumes implements Volumes, StoreMonitor {

    private record Index(CatalogState catalog, Map<Long, VolumeEntry> byId) {}

    private final Node node;
    private final Map<Integer, GroupSpace> spaces = new ConcurrentHashMap<>();
    private volatile Index index = new Index(CatalogState.EMPTY, Map.of());

    ClusterVolumes(Node node) {
        this.node = node;
    }

    @SuppressWarnings("ReferenceEquality") // only a cache
    private Optional<VolumeEntry> entry(long id) {
        Index last = index;
        CatalogState catalog = node.catalog().state();
        if (last.catalog() != catalog) {
            last = new Index(
                    catalog,
                    catalog.volumes().values().stream().collect(Collectors.toMap(VolumeEntry::id, entry -> entry)));
            index = last;
        }
        return Optional.ofNullable(last.byId().get(id));
    }

    /** For logs. */
    String nameOf(long id) {
        return entry(id).map(entry -> Names.quote(entry.name())).orElse("(a transfer or a copy under way)");
    }

    @Override
    public Optional<Volume> find(long id) {
        return entry(id).map(entry -> new ReplicatedVolume(node, entry.name(), entry.spec()));
    }

    @Override
    public Optional<Volume> findForTransfer(long id) {
        return entry(id)
                .map(VolumeEntry::spec)
                .or(() -> node.catalog().state().header().scratch().values().stream()
                        .filter(spec -> spec.id() == id)
                        .findAny())
                .map(spec -> new ForwardedVolume(node.groupOf(id), spec));
    }

    private GroupSpace spaceOf(int group) {
        return spaces.computeIfAbsent(group, unused -> new GroupSpace(node, node.group(group)));
    }

    @Override
    public VolumeSpace space(long id, List<Long> snapshots) {
        return spaceOf(VolumeSpec.groupOf(id)).of(id, snapshots);
    }

    @Override
    public Optional<VolumeSpace> recentSpace(long id, List<Long> snapshots) {
        return spaceOf(VolumeSpec.groupOf(id)).recent(id, snapshots);
    }

    @Override
    public List<VolumeSpace> spaceOfSnapshots(List<Long> ids) {
        Map<Integer, Iterator<VolumeSpace>> answers = new HashMap<>();
        ids.stream()
                .collect(Collectors.groupingBy(VolumeSpec::groupOf))
                .forEach((group, own) ->
                        answers.put(group, spaceOf(group).ofSnapshots(own).iterator()));
        return ids.stream()
                .map(id -> requireNonNull(answers.get(VolumeSpec.groupOf(id))).next())
                .toList();
    }

    @Override
    public boolean holdsData(long id) {
        return !isUnchanged(id, null);
    }

    @Override
    public boolean isUnchangedSince(long id, long snapshot) {
        return isUnchanged(id, snapshot);
    }

    private boolean isUnchanged(long id, @Nullable Long snapshot) {
        try {
            return node.groupOf(id).onLeader(new Request.Unchanged(id, snapshot));
        } catch (IOException e) {
            return false;
        }
    }

    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException {
        Group group = node.groupOf(snapshot);
        Request.Compare search =
                new Request.Compare(group.number(), snapshot, base.isPresent() ? base.getAsLong() : null, null, 0);
        Differences.visitAll(from -> group.onLeader(search.at(from)), visitor);
    }

    private Stream<Store> stores() {
        return node.groups()
                .flatMap(group -> Stream.ofNullable(group.keeper().replica()))
                .map(Replica::store);
    }

    /** What writes may still take: they stop a second reserve short of where a store does. */
    @Override
    public PoolSpace space() {
        List<PoolSpace> parts = stores().map(Store::space).toList();
        return PoolSpace.of(
                parts.stream().mapToLong(PoolSpace::used).sum(),
                parts.stream().mapToLong(PoolSpace::reclaiming).sum(),
                parts.stream().mapToLong(PoolSpace::available).max().orElse(0)
                        - node.options().store().reserveBytes(),
                node.catalog().state().header().space());
    }

    @Override
    public void scrub(ScrubVisitor visitor) throws IOException {
        for (Group group : node.groups().toList()) {
            Replica replica = group.keeper().replica();
            if (replica != null) {
                replica.store().scrub(new ScrubVisitor() {
                    @Override
                    public void checked(int bytes) throws IOException {
                        visitor.checked(bytes);
                    }

                    @Override
                    public void damaged(long id, long offset) {
                        if (Pins.isLocal(id)) {
                            return;
                        }
                        if (group.mender().mend(id, offset)) {
                            visitor.repaired(id, offset);
                        } else {
                            visitor.damaged(id, offset);
                        }
                    }
                });
                if (node.has(Feature.REPLICA_DIGESTS)
                        && VerificationRound.begin(node, group)
                                .await(() -> visitor.checked(0))
                                .differs()) {
                    visitor.replicasDiffer(group.number());
                }
            }
        }
    }

    @Override
    public Condition condition() {
        List<Condition> parts = stores().map(Store::condition).toList();
        return new Condition(
                parts.stream()
                        .map(Condition::failure)
                        .filter(Objects::nonNull)
                        .findAny()
                        .orElse(null),
                parts.stream()
                        .map(Condition::busy)
                        .max(Comparator.naturalOrder())
                        .orElse(Duration.ZERO),
                parts.stream().anyMatch(Condition::outOfSpace),
                parts.stream().anyMatch(Condition::damaged));
    }

    @Override
    public Counters counters() throws IOException {
        Counters sum = new Counters(0, Latencies.Sample.EMPTY, Duration.ZERO, Duration.ZERO);
        for (Store store : stores().toList()) {
            Counters part = store.counters();
            sum = new Counters(
                    sum.checksumFailures() + part.checksumFailures(),
                    sum.syncs().plus(1, part.syncs()),
                    sum.writeStalls().plus(part.writeStalls()),
                    sum.metadataStalls().plus(part.metadataStalls()));
        }
        return sum;
    }
}
