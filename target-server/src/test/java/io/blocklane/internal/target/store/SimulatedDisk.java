package io.blocklane.internal.target.store;

import io.blocklane.internal.os.Window;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Slots in memory and a real RocksDB, behind a volatile cache. A power cut keeps what was synced, and drops, tears and
 * reorders the rest, in the slots and in RocksDB's log files.
 */
final class SimulatedDisk implements Headroom {
    private static final int SECTOR = 512;

    private record SlotWrite(long slot, ByteBuffer content) {}

    private final Map<Long, ByteBuffer> cachedSlots = new HashMap<>();
    private final Map<Long, ByteBuffer> durableSlots = new HashMap<>();
    private final List<SlotWrite> unsyncedSlots = new ArrayList<>();
    private final Path directory;
    private Map<Path, Long> syncedLogBytes = Map.of();
    private volatile RocksMetadata rocks;
    private boolean died;

    volatile boolean full;
    /** Writes to the slots fail, though there seems to be room. */
    volatile boolean overQuota;
    /** Slots below this one are not in the cache, and their reads wait for {@link #seek}. */
    volatile long firstCachedSlot;

    final CompletableFuture<Boolean> seek = new CompletableFuture<>();
    volatile boolean slotSyncFails;
    /** A bug planted on purpose, to show that a test can fail. */
    volatile boolean skipSlotSyncs;

    volatile boolean skipLogSyncs;
    int slotWrites;
    int slotSyncs;
    int logSyncs;

    private int operationsLeft = Integer.MAX_VALUE;

    SimulatedDisk(Path directory) {
        this.directory = directory;
    }

    Store openStore(long mapCacheBytes) throws IOException {
        return recover(mapCacheBytes).start();
    }

    Store recover(long mapCacheBytes) throws IOException {
        rocks = new RocksMetadata(directory, true, () -> {});
        syncedLogBytes = logBytes();
        try {
            return new Store(
                    metadata, slots, this, new StoreOptions(mapCacheBytes, 0, 2, Duration.ZERO), List.of(rocks));
        } catch (IOException e) {
            rocks.close();
            throw e;
        }
    }

    private Map<Path, Long> logBytes() throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.filter(file -> file.toString().endsWith(".log"))
                    .collect(
                            Collectors.toMap(file -> file, file -> file.toFile().length()));
        }
    }

    /** The disk takes this many more writes and syncs; then the process is as good as dead. */
    synchronized void dieAfter(int operations) {
        operationsLeft = operations;
    }

    private void operate() throws IOException {
        if (operationsLeft == 0) {
            died = true;
            throw new IOException("simulated crash");
        }
        operationsLeft--;
    }

    /** Calls off a death that has not come yet, and returns whether it had. */
    synchronized boolean revive() {
        operationsLeft = Integer.MAX_VALUE;
        boolean was = died;
        died = false;
        return was;
    }

    synchronized boolean hasDied() {
        return died;
    }

    /** With the store closed. */
    synchronized void cutPower(Random random) throws IOException {
        for (SlotWrite write : unsyncedSlots) {
            int fate = random.nextInt(3);
            ByteBuffer mixed =
                    ByteBuffer.allocate(Block.SIZE).put(0, contentOf(durableSlots, write.slot()), 0, Block.SIZE);
            for (int at = 0; at < Block.SIZE; at += SECTOR) {
                if (fate == 0 || (fate == 1 && random.nextBoolean())) {
                    mixed.put(at, write.content(), at, SECTOR);
                }
            }
            durableSlots.put(write.slot(), mixed);
        }
        unsyncedSlots.clear();
        cachedSlots.clear();
        cachedSlots.putAll(durableSlots);
        for (Map.Entry<Path, Long> log : logBytes().entrySet()) {
            tear(log.getKey(), syncedLogBytes.getOrDefault(log.getKey(), 0L), log.getValue(), random);
        }
        syncedLogBytes = logBytes();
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

    synchronized long backedSlots() {
        return cachedSlots.values().stream()
                .filter(content -> !content.equals(ByteBuffer.allocate(Block.SIZE)))
                .count();
    }

    private static ByteBuffer contentOf(Map<Long, ByteBuffer> slots, long slot) {
        ByteBuffer content = slots.get(slot);
        return content == null ? ByteBuffer.allocate(Block.SIZE) : content;
    }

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

    final SlotDevice slots = new SlotDevice() {
        @Override
        public boolean tryRead(long slot, int count, Window into, int at) {
            if (slot >= firstCachedSlot) {
                read(slot, count, into, at);
            }
            return slot >= firstCachedSlot;
        }

        @Override
        public void read(long slot, int count, Window into, int at) {
            if (slot < firstCachedSlot) {
                seek.join();
            }
            synchronized (SimulatedDisk.this) {
                for (int i = 0; i < count; i++) {
                    into.put(at + i * Block.SIZE, contentOf(cachedSlots, slot + i), 0, Block.SIZE);
                }
            }
        }

        @Override
        public void write(long slot, int count, Window from, int at) throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                if (overQuota) {
                    throw new NoSpaceException("write");
                }
                slotWrites++;
                for (int i = 0; i < count; i++) {
                    put(
                            slot + i,
                            ByteBuffer.allocate(Block.SIZE)
                                    .put(from.slice(at + i * Block.SIZE, Block.SIZE))
                                    .flip());
                }
            }
        }

        private void put(long slot, ByteBuffer content) {
            cachedSlots.put(slot, content);
            unsyncedSlots.add(new SlotWrite(slot, content));
        }

        @Override
        public void sync() throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                slotSyncs++;
                if (slotSyncFails) {
                    // As Linux does: the pages stay readable, but are never written.
                    unsyncedSlots.clear();
                    throw new IOException("simulated fsync failure");
                }
                if (!skipSlotSyncs) {
                    unsyncedSlots.forEach(write -> durableSlots.put(write.slot(), write.content()));
                    unsyncedSlots.clear();
                }
            }
        }

        @Override
        public void evict(long slot, int count) {}

        @Override
        public void punch(long slot, int count) {
            synchronized (SimulatedDisk.this) {
                for (long i = slot; i < slot + count && operationsLeft > 0; i++) {
                    if (cachedSlots.containsKey(i)) {
                        put(i, ByteBuffer.allocate(Block.SIZE));
                    }
                }
            }
        }

        @Override
        public void close() {}
    };

    final Metadata metadata = new Metadata() {
        @Override
        public Duration stalls() throws IOException {
            return rocks.stalls();
        }

        @Override
        public byte[] get(byte[] key) throws IOException {
            return rocks.get(key);
        }

        @Override
        public void scan(byte[] from, byte[] to, Visitor visitor) throws IOException {
            rocks.scan(from, to, visitor);
        }

        @Override
        public void write(Changes changes) throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                rocks.write(changes);
            }
        }

        @Override
        public void append(long sequence, ByteBuffer records) throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                rocks.append(sequence, records);
            }
        }

        @Override
        public void sync() throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                logSyncs++;
                if (!skipLogSyncs) {
                    syncedLogBytes = logBytes();
                }
            }
        }

        @Override
        public void close() {}
    };
}
