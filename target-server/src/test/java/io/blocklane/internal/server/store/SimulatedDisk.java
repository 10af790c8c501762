package io.blocklane.internal.server.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.server.pool.state.Pause;
import io.blocklane.internal.server.store.check.StartupInspection;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.store.device.ThreadScheduler;
import io.blocklane.internal.server.store.device.Watermark;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.metadata.RocksMetadata;
import java.io.IOException;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * Slots and a journal in memory, and a real RocksDB, behind a volatile cache. A power cut keeps what was synced, and drops,
 * tears and reorders the rest, in RocksDB's log files too.
 */
public final class SimulatedDisk implements Headroom {
    private static final int SECTOR = 512;

    /** Small, so that many reads miss it. */
    private static final int BLOCK_CACHE_BYTES = 128 * 1024;

    final SimulatedSlots slots = new SimulatedSlots(this);
    final SimulatedSlots journal = new SimulatedSlots(this);
    final SimulatedSlots watermark = new SimulatedSlots(this);

    private final Path directory;
    /** Null if the store runs on real threads. */
    private SeededScheduler seeded;
    /** A checksum of every write and sync, in their order. */
    private final CRC32C trace = new CRC32C();

    private Map<Path, Long> syncedLogBytes = new TreeMap<>();
    private volatile RocksMetadata rocks;
    private boolean died;
    private volatile boolean complete;

    volatile boolean full;
    volatile Runnable beforeMetadataWrite = () -> {};
    public volatile Runnable beforeMetadataRead = () -> {};

    final AtomicLong scannedKeys = new AtomicLong();
    /** A bug planted on purpose, to show that a test can fail. */
    volatile boolean skipMetadataSyncs;

    private int operationsLeft = Integer.MAX_VALUE;

    /** Says for each operation whether the machine that this disk shares with others is still running. */
    private BooleanSupplier machine = () -> true;

    public SimulatedDisk(Path directory) {
        this.directory = directory;
    }

    public void installIn(BooleanSupplier running) {
        machine = running;
    }

    public boolean hasStore() {
        return complete;
    }

    /** With the store closed. */
    public SortedMap<String, String> readRecords(String prefix) throws IOException {
        try (Metadata stored = RocksMetadata.readOnly(directory)) {
            return Store.recordsIn(stored, prefix);
        }
    }

    void runStoresOn(SeededScheduler scheduler) {
        seeded = scheduler;
    }

    /** Lets the store's other tasks run while a sync is under way. */
    void duringSync(SimulatedSlots device) {
        // The journal and the watermark are each synced under a lock, which one thread would pass twice.
        boolean locked = device == journal || device == watermark;
        if (seeded != null) {
            seeded.interleave(task -> !locked
                    || Set.of("store-writer", ModelHost.TASK, SeededScheduler.JOB)
                            .contains(task));
        }
    }

    synchronized void trace(String event) {
        trace.update(event.getBytes(UTF_8));
    }

    synchronized long trace() {
        return trace.getValue();
    }

    public Store openStore(long mapCacheBytes) throws IOException {
        return recover(mapCacheBytes).start();
    }

    Store recover(long mapCacheBytes) throws IOException {
        rocks = new RocksMetadata(directory, true, () -> {});
        syncedLogBytes = logBytes();
        try {
            Devices devices = new Devices(slots, journal, watermark);
            Watermark vouched = new StartupInspection(metadata, devices, complete, 1).requireIntact();
            if (!complete) {
                JournalLog.createFiles(journal);
            }
            Store store = new Store(
                    seeded == null ? new ThreadScheduler(2) : seeded,
                    metadata,
                    devices,
                    vouched,
                    false,
                    this,
                    new StoreOptions(mapCacheBytes, new BlockCache(BLOCK_CACHE_BYTES), true, 0, 2, Duration.ZERO),
                    List.of(rocks));
            complete = true;
            return store;
        } catch (IOException e) {
            rocks.close();
            throw e;
        }
    }

    private Map<Path, Long> logBytes() throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.filter(file -> file.toString().endsWith(".log"))
                    .collect(
                            Collectors.toMap(file -> file, file -> file.toFile().length(), Math::max, TreeMap::new));
        }
    }

    /** The disk takes this many more writes and syncs; then the process is as good as dead. */
    public synchronized void dieAfter(int operations) {
        operationsLeft = operations;
    }

    synchronized boolean isAlive() {
        return operationsLeft > 0;
    }

    synchronized void operate() throws IOException {
        if (operationsLeft == 0 || !machine.getAsBoolean()) {
            operationsLeft = 0;
            died = true;
            throw new IOException("simulated crash");
        }
        operationsLeft--;
    }

    /** Calls off a death that has not come yet, and returns whether it had. */
    public synchronized boolean revive() {
        operationsLeft = Integer.MAX_VALUE;
        boolean was = died;
        died = false;
        return was;
    }

    public synchronized boolean hasDied() {
        return died;
    }

    /** With the store closed. */
    public synchronized void cutPower(Random random) throws IOException {
        slots.cutPower(random);
        journal.cutPower(random);
        watermark.cutPower(random);
        for (Map.Entry<Path, Long> log : logBytes().entrySet()) {
            tear(log.getKey(), syncedLogBytes.getOrDefault(log.getKey(), 0L), log.getValue(), random);
        }
        syncedLogBytes = logBytes();
        revive();
    }

    /** With the store closed. */
    synchronized void loseUnsyncedMetadata() throws IOException {
        for (Path log : logBytes().keySet()) {
            try (FileChannel file = FileChannel.open(log, StandardOpenOption.WRITE)) {
                file.truncate(syncedLogBytes.getOrDefault(log, 0L));
            }
        }
        revive();
    }

    /** Any end of it may be missing, and so may sectors before that. */
    private static void tear(Path log, long synced, long written, Random random) throws IOException {
        long end = random.nextBoolean() ? written : random.nextLong(synced, written + 1);
        try (FileChannel file = FileChannel.open(log, StandardOpenOption.WRITE)) {
            file.truncate(end);
            for (int holes = random.nextInt(3); holes > 0 && end > synced; holes--) {
                long sector = random.nextLong(synced, end) / SECTOR * SECTOR;
                long from = Math.max(synced, sector);
                file.write(
                        ByteBuffer.allocate((int) (Math.min(end, sector + SECTOR * (1L + random.nextInt(8))) - from)),
                        from);
            }
        }
    }

    @Override
    public void releaseBallast() {}

    @Override
    public long availableBytes() {
        return full ? 0 : 1L << 40;
    }

    @Override
    public boolean admit(int bytes) {
        return !full;
    }

    @Override
    public boolean refresh() {
        return full;
    }

    final Metadata metadata = new Metadata() {
        @Override
        public Duration stalls() throws IOException {
            return rocks.stalls();
        }

        @Override
        public byte[] get(byte[] key) throws IOException {
            beforeMetadataRead.run();
            return rocks.get(key);
        }

        @Override
        public void scan(byte[] from, byte[] to, Visitor visitor) throws IOException {
            beforeMetadataRead.run();
            rocks.scan(from, to, (key, value) -> {
                scannedKeys.incrementAndGet();
                return visitor.visit(key, value);
            });
        }

        @Override
        public void write(MetadataBatch changes) throws IOException {
            beforeMetadataWrite.run();
            synchronized (SimulatedDisk.this) {
                operate();
                rocks.write(changes);
            }
        }

        @Override
        public void sync() throws IOException {
            Map<Path, Long> covered;
            synchronized (SimulatedDisk.this) {
                covered = logBytes();
            }
            duringSync(null);
            synchronized (SimulatedDisk.this) {
                operate();
                trace("sync metadata");
                if (!skipMetadataSyncs) {
                    covered.forEach((log, bytes) -> syncedLogBytes.merge(log, bytes, Math::max));
                }
            }
        }

        @Override
        public void flush() throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                rocks.flush();
            }
        }

        @Override
        public void verify(Pause pause) {}

        @Override
        public void readFromDisk(Reader reader) throws IOException {
            reader.read(this);
        }

        @Override
        public String damage() {
            return rocks.damage();
        }

        @Override
        public String location() {
            return rocks.location();
        }

        @Override
        public void close() {}
    };
}
