package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.NodeDrives;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.pool.drive.DriveDevice;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.SpaceLimit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node's drives, as an administrator manages them. Each replica lies on one drive, and its other copies are on other
 * nodes. So a replica leaves a drive only by leaving the node, or by being rebuilt from those copies when the drive is lost.
 */
record ClusterDrives(NodeContext node, Membership membership, Groups groups) implements Drives {
    private NodeDrives drives() {
        return node.options().drives();
    }

    private List<Integer> groupsOn(NodeDrives.Drive drive) {
        return groups.all()
                .filter(group -> group.local().replica() != null
                        || membership.holders(group.number()).contains(node.name())
                        || membership.wanted(group.number()).contains(node.name()))
                .map(Group::number)
                .filter(group -> drives().driveOf(group).id().equals(drive.id()))
                .toList();
    }

    private List<Store> storesOn(NodeDrives.Drive drive) {
        return groupsOn(drive).stream()
                .flatMap(group -> Stream.ofNullable(groups.get(group).local().replica()))
                .map(Replica::store)
                .toList();
    }

    @Override
    public List<Status> list() {
        return drives().all().stream().map(this::statusOf).toList();
    }

    private Status statusOf(NodeDrives.Drive drive) {
        NodeDrives.Look look = drives().lookOf(drive);
        List<Store> stores = storesOn(drive);
        Optional<String> failure = stores.stream()
                .flatMap(store -> Stream.ofNullable(store.condition().failure()))
                .findAny();
        boolean stalled = stores.stream()
                .anyMatch(store ->
                        store.condition().busy().compareTo(node.options().patience()) > 0);
        List<String> warnings = new ArrayList<>();
        DriveDevice device = look.device();
        if (device != null) {
            warnings.addAll(device.warningOfSharing(drives().all().stream()
                    .filter(other -> !other.equals(drive)
                            && Optional.ofNullable(drives().lookOf(other).device())
                                    .filter(its -> its.disk().equals(device.disk()))
                                    .isPresent())
                    .map(NodeDrives.Drive::name)
                    .toList()));
        }
        drives().movedFrom(drive)
                .ifPresent(old -> warnings.add("it was found at " + drive.path() + ", and used to be at " + old));
        boolean present = look.state() == State.ONLINE;
        return new Status(
                drive.name(),
                drive.directory(),
                device == null ? null : device.disk(),
                !present ? look.state() : failure.isPresent() ? State.FAILED : stalled ? State.STALLED : State.ONLINE,
                drive.draining(),
                !present ? look.problem() : failure.orElse(stalled ? "it is slow to answer" : null),
                warnings,
                PoolSpace.of(
                        stores.stream().mapToLong(Store::usedBytes).sum(),
                        stores.stream()
                                .mapToLong(store -> store.recentSpace().reclaiming())
                                .sum(),
                        look.freeBytes() - 2 * node.options().store().reserveBytes(),
                        new SpaceLimit(
                                0, membership.catalog().state().header().space().warnPercent())),
                stores.stream().mapToLong(Store::checksumFailures).sum() + (failure.isPresent() ? 1 : 0),
                Latencies.Sample.EMPTY,
                stores.stream()
                        .map(Store::syncLatencies)
                        .reduce(Latencies.Sample.EMPTY, (sum, next) -> sum.plus(1, next)),
                groupsOn(drive));
    }

    @Override
    public Optional<Copies> copiesOf(List<Long> ids) {
        return Optional.empty();
    }

    private NodeDrives.Drive named(String name) {
        return drives().all().stream()
                .filter(drive -> drive.name().equals(Names.fold(name)))
                .findAny()
                .orElseThrow(() -> PoolLayout.noSuchDrive(name));
    }

    @Override
    public void add(String name, Path directory) throws IOException {
        var unused = drives().add(name, directory, null);
    }

    @Override
    public void drain(String name, @Nullable Long rate) throws IOException {
        NodeDrives.Drive drive = named(name);
        Set<Integer> lost = lostGroupsOn(drive);
        drives().setDraining(drive, true);
        for (int group : lost) {
            drives().assign(Set.of(group), drives().roomiest());
        }
    }

    /** Returns the drive's groups that can be rebuilt elsewhere, and throws if it has any others. */
    private Set<Integer> lostGroupsOn(NodeDrives.Drive drive) {
        List<Integer> held = groupsOn(drive).stream()
                .filter(group -> group != ClusterMap.CATALOG_GROUP)
                .toList();
        for (int group : held) {
            if (groups.get(group).local().replica() != null
                    || drives().lookOf(drive).state() == State.ONLINE) {
                throw CatalogException.conflict("drive '" + drive.name() + "' has a replica of group " + group
                        + ". If the drive works, first move the node's replicas away with `blocklane cluster drain "
                        + node.name()
                        + "`. If it has failed, unmount it and restart the node first");
            }
            if (membership.holders(group).equals(List.of(node.name()))) {
                throw CatalogException.conflict("drive '" + drive.name() + "' has the only replica of group " + group
                        + ": bring the drive back, or see docs/guides/drives.md");
            }
        }
        return Set.copyOf(held);
    }

    @Override
    public void enable(String name) throws IOException {
        drives().setDraining(named(name), false);
    }

    @Override
    public void replace(String old, String name, Path directory, @Nullable Long rate) throws IOException {
        NodeDrives.Drive drive = removable(old);
        Set<Integer> lost = lostGroupsOn(drive);
        drives().assign(lost, drives().add(name, directory, drive));
        drives().remove(drive);
    }

    @Override
    public void remove(String name) throws IOException {
        NodeDrives.Drive drive = removable(name);
        if (!groupsOn(drive).isEmpty()) {
            throw CatalogException.conflict("drive '" + drive.name()
                    + "' still has replicas: run `blocklane drive drain " + drive.name() + "` first");
        }
        drives().remove(drive);
    }

    private NodeDrives.Drive removable(String name) {
        NodeDrives.Drive drive = named(name);
        if (NodeDrives.isFirst(drive)) {
            throw CatalogException.conflict(
                    "a node's first drive holds its identity: to replace it, see `blocklane cluster replace`");
        }
        return drive;
    }

    @Override
    public void place(List<Long> ids, List<String> drives, @Nullable Integer copies, @Nullable Long rate) {
        throw Placement.drivesAreForSingleServer();
    }
}
