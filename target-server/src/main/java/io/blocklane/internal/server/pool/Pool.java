package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.DrivePaths;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.io.Router;
import io.blocklane.internal.server.pool.records.DriveIdentity;
import io.blocklane.internal.server.pool.records.PoolRecords;
import io.blocklane.internal.server.pool.state.PoolOpener;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.state.PoolSurvey;
import io.blocklane.internal.server.pool.state.Sighting;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.StoredVolumes;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpace;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * The storage of a single server. It starts as the data directory's store alone, and becomes a pool of several drives
 * when one is added, without a pause for hosts. This class passes each call to whichever of the two it is.
 */
public final class Pool implements StoredVolumes, Records, StoreMonitor, Drives, Closeable {
    private final PoolOptions options;
    private final Router router;

    /** Changes hold this for reading, and the step from one drive to several holds it for writing. */
    private final ReadWriteLock shape = new ReentrantReadWriteLock();

    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private volatile Backing backing;

    private volatile SpaceLimit limit = SpaceLimit.DEFAULT;

    /** Opens the pool that the data directory belongs to, or else its own store, which is created if there is none. */
    @SuppressWarnings("this-escape") // the callbacks run only after start
    public Pool(PoolOptions options) throws IOException {
        this.options = options;
        router = new Router();
        Optional<PoolSurvey> survey = PoolSurvey.find(options);
        backing = survey.isPresent() ? openDrives(survey.get()) : openHome();
    }

    private Backing openHome() throws IOException {
        Store store = options.stores().open(options.home(), options.store());
        Optional<DriveIdentity> identity;
        try {
            identity = DriveIdentity.in(store);
        } catch (IOException | RuntimeException e) {
            store.close();
            throw e;
        }
        if (identity.isEmpty()) {
            return new OneDrive(store, options.home(), router);
        }
        // The drive has lost its label, or has not got one yet.
        store.close();
        return openDrives(PoolSurvey.of(identity.get().pool(), List.of(), options));
    }

    private Backing openDrives(PoolSurvey survey) throws IOException {
        PoolOpener opener = new PoolOpener(options, survey);
        ManyDrives drives = many(opener.open(router, null), survey.pool(), opener.troubles());
        try {
            drives.resume();
            if (!drives.prepareToDissolve()) {
                return drives;
            }
        } catch (IOException | RuntimeException e) {
            drives.close();
            throw e;
        }
        drives.close();
        DriveLabel.remove(options.home());
        try (Store store = options.stores().open(options.home(), options.store())) {
            PoolRecords.dissolve(store, options.witnessOf(survey.pool()));
        }
        return openHome();
    }

    private ManyDrives many(PoolState state, String pool, Map<Path, Sighting.Trouble> troubles) {
        return new ManyDrives(state, options, pool, troubles, () -> listeners.forEach(Runnable::run));
    }

    /** Starts the background work. Call this once the catalog has finished the changes that a crash interrupted. */
    public void start() {
        backing.start();
    }

    /** @param listener runs when a drive has come or gone, and must not block */
    public void onDrivesChanged(Runnable listener) {
        listeners.add(listener);
    }

    /** The directories of the drives that are online. */
    public List<Path> directories() {
        return backing.directories();
    }

    private void change(Detached.Work<Boolean> work) throws IOException {
        shape.readLock().lock();
        try {
            var unused = work.run();
        } finally {
            shape.readLock().unlock();
        }
    }

    @Override
    public void apply(StoreChange change) throws IOException {
        change(() -> {
            backing.apply(change);
            return true;
        });
    }

    @Override
    public void commit(List<Edit> edits) throws IOException {
        change(() -> {
            backing.commit(edits);
            return true;
        });
    }

    @Override
    public void limit(SpaceLimit next) {
        shape.readLock().lock();
        try {
            limit = next;
            backing.limit(next);
        } finally {
            shape.readLock().unlock();
        }
    }

    /** Turns the data directory's store into the first drive of a pool. */
    private ManyDrives becomeMany(OneDrive one, String pool) throws IOException {
        shape.writeLock().lock();
        try {
            OpenDrive first = new OpenDrive(DriveLabel.newId(), one.path(), one.store(), options.stallTime());
            Map<String, OpenDrive> open = new ConcurrentHashMap<>(Map.of(first.id(), first));
            PoolRecords records;
            try {
                records = PoolRecords.found(
                        first,
                        new DriveIdentity(pool, first.id()),
                        one.asLayout(first.id()),
                        open::values,
                        options.witnessOf(pool));
            } catch (IOException | RuntimeException e) {
                first.isolate();
                throw e;
            }
            ManyDrives drives = many(new PoolState(records, open, router), pool, Map.of());
            drives.limit(limit);
            backing = drives;
            router.awaitDirectRequests();
            drives.start();
            return drives;
        } finally {
            shape.writeLock().unlock();
        }
    }

    /** Returns the pool of several drives, with a drive that is ready to be attached to it. */
    private Map.Entry<DriveAdmin, OpenDrive> grow(OneDrive one, Path directory) throws IOException {
        String pool = DriveLabel.newId();
        OpenDrive second =
                NewDrive.create(directory, pool, List.of(one.path(), one.path().toRealPath()), 2, options);
        try {
            return Map.entry(becomeMany(one, pool).admin(), second);
        } catch (IOException | RuntimeException e) {
            var unused = second.lose();
            throw e;
        }
    }

    @Override
    public synchronized void add(String name, Path directory) throws IOException {
        if (backing instanceof OneDrive one) {
            DrivePaths.requireRoomFor(name, List.of(FIRST));
            Map.Entry<DriveAdmin, OpenDrive> grown = grow(one, directory);
            grown.getKey().attach(name, grown.getValue(), layout -> layout);
        } else {
            adminFor(FIRST).add(name, directory);
        }
    }

    @Override
    public synchronized void replace(String old, String name, Path directory, @Nullable Long rate) throws IOException {
        if (backing instanceof OneDrive one) {
            OneDrive.requireOnlyFirst(List.of(old), 1);
            Map.Entry<DriveAdmin, OpenDrive> grown = grow(one, directory);
            grown.getKey().attachInPlaceOf(old, name, grown.getValue(), rate);
        } else {
            adminFor(old).replace(old, name, directory, rate);
        }
    }

    /** Throws on a server with one drive, which has nowhere to move anything to. */
    private DriveAdmin adminFor(String drive) {
        if (backing instanceof ManyDrives drives) {
            return drives.admin();
        }
        OneDrive.requireOnlyFirst(List.of(drive), 1);
        throw OneDrive.needsMoreDrives();
    }

    @Override
    public void drain(String name, @Nullable Long rate) throws IOException {
        adminFor(name).drain(name, rate);
    }

    @Override
    public void enable(String name) throws IOException {
        adminFor(name).enable(name);
    }

    @Override
    public void remove(String name) throws IOException {
        adminFor(name).remove(name);
    }

    @Override
    public void place(List<Long> ids, List<String> drives, @Nullable Integer copies, @Nullable Long rate)
            throws IOException {
        if (backing instanceof ManyDrives many) {
            many.admin().place(ids, drives, copies, rate);
        } else {
            OneDrive.requireOnlyFirst(drives, Objects.requireNonNullElse(copies, 1));
        }
    }

    @Override
    public List<Status> list() {
        return backing.list();
    }

    @Override
    public Optional<Copies> copiesOf(List<Long> ids) {
        return backing.copiesOf(ids);
    }

    @Override
    public void requireAvailable(StoreChange change) throws IOException {
        backing.requireAvailable(change);
    }

    @Override
    public Optional<Volume> find(long id) {
        return backing.find(id);
    }

    @Override
    public VolumeSpace space(long id, List<Long> snapshots) {
        return backing.space(id, snapshots);
    }

    @Override
    public List<VolumeSpace> spaceOfSnapshots(List<Long> ids) {
        return backing.spaceOfSnapshots(ids);
    }

    @Override
    public boolean holdsData(long id) {
        return backing.holdsData(id);
    }

    @Override
    public PoolSpace space() {
        return backing.space();
    }

    @Override
    public boolean isUnchangedSince(long id, long snapshot) {
        return backing.isUnchangedSince(id, snapshot);
    }

    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException {
        backing.diff(snapshot, base, visitor);
    }

    @Override
    public void scrub(ScrubVisitor visitor) throws IOException {
        backing.scrub(visitor);
    }

    @Override
    public SortedMap<String, String> withPrefix(String prefix) throws IOException {
        return backing.withPrefix(prefix);
    }

    @Override
    public Condition condition() {
        return backing.condition();
    }

    @Override
    public Counters counters() throws IOException {
        return backing.counters();
    }

    @Override
    public String dataPath() {
        return backing.dataPath();
    }

    /** After {@link #close}: whether every acknowledged write is on disk. */
    public boolean isSynced() {
        return backing.isSynced();
    }

    @Override
    public void close() throws IOException {
        backing.close();
    }
}
