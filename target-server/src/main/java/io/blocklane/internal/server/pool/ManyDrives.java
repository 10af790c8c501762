package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.pool.change.PoolChanges;
import io.blocklane.internal.server.pool.change.Sweeper;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.move.CopyScheduler;
import io.blocklane.internal.server.pool.move.CopyVerifier;
import io.blocklane.internal.server.pool.records.SyncPoint;
import io.blocklane.internal.server.pool.state.DriveMonitor;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.state.Sighting;
import io.blocklane.internal.server.pool.state.SyncPoints;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** A pool of several drives. This class wires its parts together, and answers for a volume from a drive that has it. */
final class ManyDrives implements Backing {
    private final PoolState state;
    private final PoolOptions options;
    private final PoolChanges changes;
    private final Sweeper sweeper;
    private final DriveMonitor monitor;
    private final CopyScheduler scheduler;
    private final PoolScrub scrub;
    private final PoolReport report;
    private final DriveAdmin admin;
    private final PoolUpkeep upkeep;
    private boolean synced;

    /**
     * @param troubles why each directory that has been looked at has no open drive
     * @param onChange runs when a drive has come or gone, and must not block
     */
    ManyDrives(
            PoolState state,
            PoolOptions options,
            String pool,
            Map<Path, Sighting.Trouble> troubles,
            Runnable onChange) {
        this.state = state;
        this.options = options;
        Lock treeLock = new ReentrantLock(true);
        Semaphore events = new Semaphore(0);
        sweeper = new Sweeper(state, treeLock);
        changes = new PoolChanges(state, treeLock, sweeper);
        scheduler = new CopyScheduler(state, treeLock, sweeper, changes, options, events::release);
        Consumer<OpenDrive> prepare = drive -> drive.store().limit(warningOnly(state.limit()));
        Runnable changed = () -> {
            scheduler.forgetSetbacks();
            events.release();
            onChange.run();
        };
        monitor = new DriveMonitor(state, options, pool, troubles, prepare, changed);
        scrub = new PoolScrub(state, new CopyVerifier(state, treeLock, sweeper));
        report = new PoolReport(state, monitor, scheduler);
        admin = new DriveAdmin(state, treeLock, options, pool, monitor, prepare, changed);
        upkeep = new PoolUpkeep(state, options, monitor, scheduler, sweeper, admin, events);
        state.router().routeBy(state::routeOf);
    }

    /** Takes up the state that the last run has left. Call this before any volume is used. */
    void resume() throws IOException {
        SyncPoint last = state.layout().syncPoint();
        if (!last.clean()) {
            state.unsettleAll();
        }
        state.update(layout -> layout.with(new SyncPoint(last.sequences(), false)));
        monitor.recordPaths();
        state.excludeUnreachable();
        report.logDrivesThatAreDown();
    }

    @Override
    public void start() {
        upkeep.start();
    }

    DriveAdmin admin() {
        return admin;
    }

    PoolState state() {
        return state;
    }

    /** Whether the data directory is the only drive that is left. If so, this deletes what only the pool has needed. */
    boolean prepareToDissolve() throws IOException {
        boolean alone = state.layout().drives().size() == 1
                && directories().equals(List.of(options.home()))
                && state.layout().sets().stream().allMatch(set -> set.deferred().isEmpty());
        if (alone) {
            sweeper.sweep(0);
        }
        return alone;
    }

    @Override
    public void requireAvailable(StoreChange change) {
        changes.requireAvailable(change);
    }

    @Override
    public void apply(StoreChange change) throws IOException {
        changes.apply(change);
    }

    @Override
    public void limit(SpaceLimit limit) {
        state.limit(limit);
        stores().forEach(store -> store.limit(warningOnly(limit)));
    }

    /** The limit applies to the pool as a whole, and the warning to each drive as well. */
    private static SpaceLimit warningOnly(SpaceLimit limit) {
        return new SpaceLimit(0, limit.warnPercent());
    }

    @Override
    public Optional<Volume> find(long id) {
        return state.router().find(id).map(Volume.class::cast);
    }

    private Optional<OpenDrive> driveOf(long id) {
        return state.layout()
                .setOf(id)
                .filter(state::isOnline)
                .flatMap(set -> state.working(set.current()).stream().findFirst());
    }

    @Override
    public VolumeSpace space(long id, List<Long> snapshots) {
        return driveOf(id).map(drive -> drive.store().space(id, snapshots)).orElse(VolumeSpace.NONE);
    }

    @Override
    public List<VolumeSpace> spaceOfSnapshots(List<Long> ids) {
        Map<Long, VolumeSpace> spaces = new HashMap<>();
        ids.stream()
                .collect(Collectors.groupingBy(this::driveOf))
                .forEach((drive, own) -> drive.ifPresent(open -> {
                    Iterator<VolumeSpace> answers =
                            open.store().spaceOfSnapshots(own).iterator();
                    own.forEach(id -> spaces.put(id, answers.next()));
                }));
        return ids.stream().map(id -> spaces.getOrDefault(id, VolumeSpace.NONE)).toList();
    }

    @Override
    public boolean holdsData(long id) {
        return driveOf(id).isEmpty() || space(id, List.of()).live() > 0;
    }

    @Override
    public PoolSpace space() {
        return report.space();
    }

    @Override
    public boolean isUnchangedSince(long id, long snapshot) {
        return driveOf(id)
                .filter(drive -> drive.store().isUnchangedSince(id, snapshot))
                .isPresent();
    }

    /** Each part is asked of a drive that has the snapshot then, so a backup outlasts a move or the loss of a drive. */
    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException {
        Differences.visitAll(
                from -> {
                    while (true) {
                        OpenDrive drive = driveOf(snapshot)
                                .orElseThrow(
                                        () -> new IOException("the snapshot is offline, or was deleted meanwhile"));
                        try {
                            return drive.call(store -> store.replicaAccess().differences(snapshot, base, from));
                        } catch (IOException e) {
                            if (driveOf(snapshot)
                                    .filter(other -> !other.equals(drive))
                                    .isEmpty()) {
                                throw e;
                            }
                        }
                    }
                },
                visitor);
    }

    @Override
    public void scrub(ScrubVisitor visitor) throws IOException {
        scrub.run(visitor);
    }

    @Override
    public SortedMap<String, String> withPrefix(String prefix) {
        return state.records().withPrefix(prefix);
    }

    @Override
    public void commit(List<Edit> edits) throws IOException {
        state.records().commit(edits);
    }

    @Override
    public Condition condition() {
        return report.condition();
    }

    @Override
    public Counters counters() {
        return report.counters();
    }

    @Override
    public String dataPath() {
        return stores().stream().map(Store::dataPath).distinct().sorted().collect(Collectors.joining("; "));
    }

    private List<Store> stores() {
        return state.openDrives().stream().map(OpenDrive::store).toList();
    }

    @Override
    public List<Path> directories() {
        return state.openDrives().stream()
                .filter(OpenDrive::isResponsive)
                .map(OpenDrive::path)
                .sorted()
                .toList();
    }

    @Override
    public List<Drives.Status> list() {
        return report.drives();
    }

    @Override
    public Optional<Drives.Copies> copiesOf(List<Long> ids) {
        return report.copiesOf(ids);
    }

    @Override
    public boolean isSynced() {
        return synced;
    }

    /** The hosts' requests must have ended. */
    @Override
    public void close() throws IOException {
        try {
            upkeep.stop(() -> {
                new SyncPoints(state).record(true);
                state.records().seal();
                return true;
            });
        } finally {
            Map<String, CompletableFuture<Boolean>> closings = new HashMap<>();
            List<CompletableFuture<?>> worthWaiting = new ArrayList<>(monitor.stop());
            for (OpenDrive drive : state.openDrives()) {
                boolean stalled = drive.isStalled();
                closings.put(drive.id(), drive.lose());
                if (!stalled) {
                    worthWaiting.add(drive.lose());
                }
            }
            Waits.forAll(worthWaiting, Waits.after(options.hangTime()));
            synced = state.layout().sets().stream()
                    .allMatch(set -> set.current().stream()
                            .anyMatch(drive -> closings.containsKey(drive)
                                    ? closings.get(drive).getNow(false)
                                    : monitor.wasClosedInSync(drive)));
        }
    }
}
