package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.NodeDrives;
import io.blocklane.internal.server.cluster.node.TransferBuffers;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.pool.drive.DriveDevice;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import io.blocklane.internal.server.volume.VolumeSpace;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collection;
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

/** A cluster's volumes, as any node sees them. Space, health and scrubs are those of this node's own drives. */
final class ClusterVolumes implements Volumes, StoreMonitor {

    private final NodeContext node;
    private final CatalogCopy catalog;
    private final Membership membership;
    private final Groups groups;
    private final Gossip gossip;
    private final Peers peers;
    private final TransferBuffers buffers;
    private final Map<Integer, GroupSpace> spaces = new ConcurrentHashMap<>();

    ClusterVolumes(
            NodeContext node,
            CatalogCopy catalog,
            Membership membership,
            Groups groups,
            Gossip gossip,
            Peers peers,
            TransferBuffers buffers) {
        this.node = node;
        this.catalog = catalog;
        this.membership = membership;
        this.groups = groups;
        this.gossip = gossip;
        this.peers = peers;
        this.buffers = buffers;
    }

    @Override
    public Optional<Volume> find(long id) {
        return catalog.volume(id)
                .or(() -> catalog.volume(catalog.state().header().currentIdOf(id)))
                .map(entry -> replicated(entry.name(), entry.spec()));
    }

    @Override
    public Optional<Volume> findForTransfer(long id) {
        return catalog.volume(id)
                .map(VolumeEntry::spec)
                .or(() -> catalog.state().header().scratch().values().stream()
                        .filter(spec -> spec.id() == id)
                        .findAny())
                .map(spec -> new ForwardedVolume(groups.ofVolume(id), spec));
    }

    private Volume replicated(String name, VolumeSpec spec) {
        return new ReplicatedVolume(node, catalog, peers, groups, name, spec);
    }

    /** Serves, on the leader, a write that a {@link ForwardedVolume} has sent. */
    Status write(Request.Write write) throws IOException {
        Group group = groups.ofVolume(write.id());
        Volume local =
                group.requireLeadership().replica().store().find(write.id()).orElse(null);
        if (local == null) {
            return Status.UNAVAILABLE;
        }
        byte[] data = write.data();
        Status status = buffers.use(buffer -> {
            if (data != null) {
                buffer.put(0, ByteBuffer.wrap(data), 0, data.length);
            }
            return new BlockingIo(replicated("", local.spec()), buffer)
                    .attempt(data == null ? Op.DISCARD : Op.WRITE, write.offset(), write.length());
        });
        if (status == Status.NOT_LEADER || status == Status.IN_DOUBT) {
            throw group.noLeader();
        }
        return status;
    }

    private GroupSpace spaceOf(int group) {
        return spaces.computeIfAbsent(group, unused -> new GroupSpace(node, groups.get(group), membership, peers));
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
            return groups.ofVolume(id).onLeader(new Request.Unchanged(id, snapshot));
        } catch (IOException e) {
            return false;
        }
    }

    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException {
        Group group = groups.ofVolume(snapshot);
        Request.Compare search =
                new Request.Compare(group.number(), snapshot, base.isPresent() ? base.getAsLong() : null, null, 0);
        Differences.visitAll(from -> group.onLeader(search.at(from)), visitor);
    }

    private Stream<Store> stores() {
        return groups.all()
                .flatMap(group -> Stream.ofNullable(group.local().replica()))
                .map(Replica::store);
    }

    /**
     * Returns this node's space. The available space is less than the stores report, because replicated writes stop one
     * more reserve before a store is full.
     */
    @Override
    public PoolSpace space() {
        return space(
                stores().mapToLong(store -> store.recentSpace().reclaiming()).sum());
    }

    /** As {@link #space()}, but with zero bytes awaiting reclaim, because summing those visits every volume. */
    PoolSpace usedAndAvailable() {
        return space(0);
    }

    private PoolSpace space(long reclaiming) {
        NodeDrives drives = node.options().drives();
        Map<Long, Long> availableByFileSystem = new HashMap<>();
        for (NodeDrives.Drive drive : drives.all()) {
            DriveDevice device = drives.lookOf(drive).device();
            availableByFileSystem.merge(device == null ? 0 : device.fileSystem(), availableOn(drive), Math::max);
        }
        return PoolSpace.of(
                stores().mapToLong(Store::usedBytes).sum(),
                reclaiming,
                availableByFileSystem.values().stream()
                        .mapToLong(Long::longValue)
                        .sum(),
                catalog.state().header().space());
    }

    /** The room on the drive of a group's replica. */
    long availableFor(int group) {
        return availableOn(node.options().drives().driveOf(group));
    }

    /** Those of the groups whose drive is full. Each drive is asked once, because every heartbeat asks. */
    List<Integer> withoutRoom(Collection<Integer> candidates) {
        Map<NodeDrives.Drive, Long> room = new HashMap<>();
        return candidates.stream()
                .filter(group -> room.computeIfAbsent(node.options().drives().driveOf(group), this::availableOn) == 0)
                .toList();
    }

    private long availableOn(NodeDrives.Drive drive) {
        NodeDrives drives = node.options().drives();
        long reserve = node.options().store().reserveBytes();
        // With one drive, the stores are asked directly. With more, one that hangs must not silence the node.
        boolean direct = drives.all().size() == 1;
        long available = groups.all()
                .filter(group -> drives.driveOf(group.number()).id().equals(drive.id()))
                .flatMap(group -> Stream.ofNullable(group.local().replica()))
                .mapToLong(replica -> direct
                        ? replica.store().availableBytes()
                        : replica.store().recentAvailableBytes())
                .max()
                .orElse(direct ? 0 : drives.lookOf(drive).freeBytes() - reserve);
        return Math.max(0, available - reserve);
    }

    @Override
    public void scrub(ScrubVisitor visitor) throws IOException {
        // One group's failure is reported at the end, so that the other groups are still checked.
        IOException failure = null;
        for (Group group : groups.all().toList()) {
            Replica replica = group.local().replica();
            if (replica != null) {
                try {
                    scrub(group, replica, visitor);
                } catch (InterruptedIOException stopped) {
                    throw stopped;
                } catch (IOException e) {
                    failure = e;
                }
            }
        }
        if (failure != null) {
            throw failure;
        }
    }

    private void scrub(Group group, Replica replica, ScrubVisitor visitor) throws IOException {
        replica.store().scrub(new ScrubVisitor() {
            @Override
            public void checked(int bytes) throws IOException {
                visitor.checked(bytes);
            }

            @Override
            public void damaged(long id, long offset) {
                if (VolumeSpec.isLocal(id)) {
                    return;
                }
                if (group.blockRepair().repair(id, offset)) {
                    visitor.repaired(id, offset);
                } else {
                    visitor.damaged(id, offset);
                }
            }
        });
        if (membership.has(Feature.REPLICA_DIGESTS)
                && VerificationRound.begin(node, gossip, group)
                        .await(() -> visitor.checked(0))
                        .differs()) {
            visitor.replicasDiffer(group.number());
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
    public String dataPath() {
        return stores().map(Store::dataPath).distinct().collect(Collectors.joining("; "));
    }

    @Override
    public Counters counters() throws IOException {
        Counters sum = Counters.NONE;
        for (Store store : stores().toList()) {
            sum = sum.plus(store.counters());
        }
        return sum;
    }
}
