package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.pool.io.Route;
import io.blocklane.internal.server.pool.io.Router;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.Placer;
import io.blocklane.internal.server.store.ReplicaAccess;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpace;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeSet;
import java.util.concurrent.locks.Condition;

/** A pool of one drive, which is a plain store. It has no records of a pool, and requests go straight to the store. */
record OneDrive(Store store, Path path, Router router) implements Backing {
    OneDrive {
        router.routeBy(id -> store.find(id).map(Route.Direct::new));
    }

    static CatalogException needsMoreDrives() {
        return CatalogException.conflict("this server has only one drive: see `blocklane drive add`");
    }

    /** Throws unless the request is met by the one drive. */
    static void requireOnlyFirst(List<String> drives, int copies) {
        for (String name : drives) {
            if (!Names.fold(name).equals(Drives.FIRST)) {
                throw PoolLayout.noSuchDrive(name);
            }
        }
        Placer.requireValid(drives.size(), copies);
        if (copies > 1) {
            throw needsMoreDrives();
        }
    }

    @Override
    public void requireAvailable(StoreChange change) {
        if (change instanceof StoreChange.Create create && create.drives() != null) {
            requireOnlyFirst(create.drives().drives(), create.drives().copies());
        }
    }

    @Override
    public void apply(StoreChange change) throws IOException {
        try {
            store.apply(change);
        } finally {
            if (change instanceof StoreChange.Branch branch) {
                router.retire(branch.spec().id());
            } else if (change instanceof StoreChange.Delete delete) {
                delete.ids().forEach(router::retire);
            }
        }
    }

    /** The layout in which this store is the only drive. Each snapshot tree is one set. */
    PoolLayout asLayout(String id) throws IOException {
        ReplicaAccess access = store.replicaAccess();
        return PoolLayout.EMPTY
                .with(new DriveEntry(id, Drives.FIRST, path.toString(), DriveEntry.Role.ACTIVE))
                .with(setsOf(store, access.ids(), id));
    }

    /** Groups some of a store's volumes and snapshots into sets that are on that drive alone. */
    static List<VolumeSet> setsOf(Store store, Set<Long> ids, String drive) throws IOException {
        Map<Long, List<VolumeSet.Member>> byTree = new HashMap<>();
        for (long id : new TreeSet<>(ids)) {
            byTree.computeIfAbsent(store.replicaAccess().treeOf(id), unused -> new ArrayList<>())
                    .add(new VolumeSet.Member(
                            store.find(id).orElseThrow().spec(),
                            store.replicaAccess().isSnapshot(id)));
        }
        // A rollback can take a volume to another set, so a set is not named after a member that it may lose.
        return byTree.values().stream()
                .map(members -> VolumeSet.on(VolumeSpec.newLocalId(), List.of(drive))
                        .edit(editor -> members.forEach(member -> {
                            editor.putMember(member.spec(), member.snapshot());
                            editor.noteCreated(member.spec().id());
                        })))
                .toList();
    }

    @Override
    public List<Drives.Status> list() {
        Condition condition = store.condition();
        return List.of(new Drives.Status(
                Drives.FIRST,
                path,
                null,
                condition.failure() == null ? Drives.State.ONLINE : Drives.State.FAILED,
                false,
                condition.failure(),
                List.of(),
                store.recentSpace(),
                store.checksumFailures() + (condition.failure() == null ? 0 : 1),
                Latencies.Sample.EMPTY,
                store.syncLatencies(),
                List.of()));
    }

    @Override
    public Optional<Drives.Copies> copiesOf(List<Long> ids) {
        return Optional.of(new Drives.Copies(
                List.of(Drives.FIRST), List.of(Drives.FIRST), Drives.Redundancy.OK, null, null, List.of()));
    }

    @Override
    public Optional<Volume> find(long id) {
        return router.find(id).map(Volume.class::cast);
    }

    @Override
    public List<Path> directories() {
        return List.of(path);
    }

    @Override
    public void start() {}

    // The store does all the rest.

    @Override
    public void limit(SpaceLimit limit) {
        store.limit(limit);
    }

    @Override
    public VolumeSpace space(long id, List<Long> snapshots) {
        return store.space(id, snapshots);
    }

    @Override
    public List<VolumeSpace> spaceOfSnapshots(List<Long> ids) {
        return store.spaceOfSnapshots(ids);
    }

    @Override
    public PoolSpace space() {
        return store.space();
    }

    @Override
    public boolean isUnchangedSince(long id, long snapshot) {
        return store.isUnchangedSince(id, snapshot);
    }

    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException {
        store.diff(snapshot, base, visitor);
    }

    @Override
    public void scrub(ScrubVisitor visitor) throws IOException {
        store.scrub(visitor);
    }

    @Override
    public SortedMap<String, String> withPrefix(String prefix) throws IOException {
        return store.withPrefix(prefix);
    }

    @Override
    public void commit(List<Edit> edits) throws IOException {
        store.commit(edits);
    }

    @Override
    public Condition condition() {
        return store.condition();
    }

    @Override
    public Counters counters() throws IOException {
        return store.counters();
    }

    @Override
    public String dataPath() {
        return store.dataPath();
    }

    @Override
    public boolean isSynced() {
        return store.isSynced();
    }

    @Override
    public void close() throws IOException {
        store.close();
    }
}
