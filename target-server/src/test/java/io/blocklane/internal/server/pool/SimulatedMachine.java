package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.pool.drive.DriveStores;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.store.SimulatedDisk;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.volume.Drives;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** Three simulated drives that crash together, and that can each be unplugged. */
final class SimulatedMachine implements DriveStores {
    static final List<String> DRIVES = List.of(Drives.FIRST, "b", "c");

    private static final int MAP_CACHE_BYTES = 1 << 20;

    /** The steps of a copy, by a class and a method that are on a thread's stack during each. */
    static final List<String> STEPS = List.of(
            "CopyRound.beginOrResume",
            "SnapshotCopier.begin",
            "SnapshotCopier.fill",
            "CopyRound.noteCursor",
            "SnapshotCopier.finish",
            "CopyRound.finish",
            "CatchUp.purge",
            "CatchUp.settle",
            "CatchUp.verify",
            "CatchUp.promote",
            "PoolState.promote",
            "Sweeper.sweep",
            "Settler.settle",
            "PoolChanges.run",
            "PoolRecords.changeVoters");

    private final Path folder;
    private final Map<Path, SimulatedDisk> disks = new LinkedHashMap<>();
    private final Set<Path> unplugged = ConcurrentHashMap.newKeySet();
    private final Map<Path, Store> opened = new ConcurrentHashMap<>();
    private final AtomicInteger operationsLeft = new AtomicInteger(Integer.MAX_VALUE);
    private final Map<String, Integer> crashesByStep;

    /** @param crashesByStep counts the crashes that came during each of the {@link #STEPS} */
    SimulatedMachine(Path folder, Map<String, Integer> crashesByStep) throws IOException {
        this.folder = folder;
        this.crashesByStep = crashesByStep;
        for (String name : DRIVES) {
            SimulatedDisk disk =
                    new SimulatedDisk(Files.createDirectories(pathOf(name).resolve("metadata")));
            disk.installIn(this::operate);
            disks.put(pathOf(name), disk);
        }
    }

    Path pathOf(String drive) {
        return folder.resolve(drive);
    }

    SimulatedDisk disk(String drive) {
        return disks.get(pathOf(drive));
    }

    PoolOptions options() {
        return options(Duration.ofSeconds(10));
    }

    PoolOptions options(Duration stallTime) {
        return new PoolOptions(
                pathOf(Drives.FIRST),
                folder.resolve("witness"),
                stallTime,
                Duration.ZERO,
                new StoreOptions(MAP_CACHE_BYTES, new BlockCache(1), true, 0, 2, Duration.ZERO),
                this);
    }

    private boolean operate() {
        int left = operationsLeft.getAndUpdate(count -> Math.max(-1, count - 1));
        if (left == 0) {
            noteSteps();
        }
        return left > 0;
    }

    private void noteSteps() {
        Thread.getAllStackTraces().values().stream()
                .flatMap(Stream::of)
                .map(frame -> frame.getClassName().replaceFirst(".*\\.", "") + "." + frame.getMethodName())
                .filter(STEPS::contains)
                .distinct()
                .forEach(step -> crashesByStep.merge(step, 1, Integer::sum));
    }

    /** All drives together take this many more writes and syncs. */
    void crashAfter(int operations) {
        operationsLeft.set(operations);
    }

    void crashNow() {
        operationsLeft.set(-1);
    }

    boolean hasCrashed() {
        return operationsLeft.get() < 0;
    }

    /** With the pool closed. The drives that are named stay absent. */
    void reboot(Random random, boolean powerFailed, Collection<String> absent) throws IOException {
        for (Map.Entry<Path, SimulatedDisk> disk : disks.entrySet()) {
            if (opened.containsKey(disk.getKey())) {
                opened.remove(disk.getKey()).close();
            }
            if (powerFailed) {
                disk.getValue().cutPower(random);
            }
            disk.getValue().revive();
        }
        unplugged.clear();
        absent.forEach(drive -> unplugged.add(pathOf(drive)));
        operationsLeft.set(Integer.MAX_VALUE);
    }

    /** Has the drive fail after that many of its own operations, and then stay away. */
    void unplugAfter(String drive, int operations) {
        unplugged.add(pathOf(drive));
        disk(drive).dieAfter(operations);
    }

    /** The drive's store must be closed. It has lost what was not synced. */
    void plugIn(String drive, Random random) throws IOException {
        disk(drive).cutPower(random);
        unplugged.remove(pathOf(drive));
    }

    boolean hasOpened(String drive) {
        return opened.containsKey(pathOf(drive));
    }

    boolean isClosed(String drive) {
        try {
            Store store = opened.get(pathOf(drive));
            return store == null || store.withPrefix("none") == null;
        } catch (IOException closed) {
            return true;
        }
    }

    @Override
    public boolean exists(Path directory) {
        return !unplugged.contains(directory) && disks.get(directory).hasStore();
    }

    @Override
    public SortedMap<String, String> readRecords(Path directory, String prefix) throws IOException {
        return disks.get(directory).readRecords(prefix);
    }

    @Override
    public Store open(Path directory, StoreOptions options) throws IOException {
        if (unplugged.contains(directory)) {
            throw new IOException(directory + " is unplugged");
        }
        Store store = disks.get(directory).openStore(options.mapCacheBytes());
        opened.put(directory, store);
        return store;
    }

    @Override
    public void erase(Path directory) {
        throw new UnsupportedOperationException();
    }
}
