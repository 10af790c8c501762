package io.blocklane.internal.target.store;

import io.blocklane.internal.os.Window;
import io.blocklane.internal.target.store.Changes.Change;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Slots and metadata in memory, with a volatile cache. A power cut keeps what was synced, any mix of unsynced slot
 * sectors, and any prefix of the unsynced log, which is what RocksDB's point-in-time recovery leaves.
 */
final class SimulatedDisk implements Headroom {
    private static final int SECTOR = 512;

    private record SlotWrite(long slot, ByteBuffer content) {}

    private final Map<Long, ByteBuffer> cachedSlots = new HashMap<>();
    private final Map<Long, ByteBuffer> durableSlots = new HashMap<>();
    private final List<SlotWrite> unsyncedSlots = new ArrayList<>();
    private final NavigableMap<byte[], byte[]> cachedKeys = new TreeMap<>(Arrays::compareUnsigned);
    private final NavigableMap<byte[], byte[]> durableKeys = new TreeMap<>(Arrays::compareUnsigned);
    private final List<Changes> unsyncedLog = new ArrayList<>();

    volatile boolean full;
    volatile boolean slotSyncFails;
    /** A bug planted on purpose, to show that a test can fail. */
    volatile boolean skipSlotSyncs;

    volatile boolean skipLogSyncs;
    int slotSyncs;
    int logSyncs;

    private int operationsLeft = Integer.MAX_VALUE;

    Store openStore(long mapCacheBytes) throws IOException {
        return new Store(metadata, slots, this, new StoreOptions(mapCacheBytes, 0, 2), List.of());
    }

    /** The disk takes this many more writes and syncs; then the process is as good as dead. */
    synchronized void dieAfter(int operations) {
        operationsLeft = operations;
    }

    private void operate() throws IOException {
        if (operationsLeft == 0) {
            throw new IOException("simulated crash");
        }
        operationsLeft--;
    }

    synchronized void restartProcess() {
        operationsLeft = Integer.MAX_VALUE;
    }

    synchronized void cutPower(Random random) {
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
        unsyncedLog.subList(0, random.nextInt(unsyncedLog.size() + 1)).forEach(changes -> apply(changes, durableKeys));
        unsyncedLog.clear();
        cachedKeys.clear();
        cachedKeys.putAll(durableKeys);
        restartProcess();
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

    private static void apply(Changes changes, NavigableMap<byte[], byte[]> keys) {
        for (Change change : changes.list()) {
            if (change instanceof Change.Put put) {
                keys.put(put.key(), put.value());
            } else if (change instanceof Change.DeleteRange range) {
                keys.subMap(range.key(), range.end()).clear();
            } else {
                keys.remove(change.key());
            }
        }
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
            read(slot, count, into, at);
            return true;
        }

        @Override
        public void read(long slot, int count, Window into, int at) {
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
        public byte[] get(byte[] key) {
            synchronized (SimulatedDisk.this) {
                return cachedKeys.get(key);
            }
        }

        @Override
        public void scan(byte[] from, byte[] to, Visitor visitor) throws IOException {
            SortedMap<byte[], byte[]> snapshot;
            synchronized (SimulatedDisk.this) {
                snapshot = new TreeMap<>(cachedKeys.subMap(from, to));
            }
            for (Map.Entry<byte[], byte[]> entry : snapshot.entrySet()) {
                if (!visitor.visit(entry.getKey(), entry.getValue())) {
                    return;
                }
            }
        }

        @Override
        public void write(Changes changes) throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                apply(changes, cachedKeys);
                unsyncedLog.add(changes);
            }
        }

        @Override
        public void append(long sequence, ByteBuffer records) throws IOException {
            byte[] value = new byte[records.remaining()];
            records.get(value);
            write(new Changes().put(Keys.of(Keys.JOURNAL, sequence), value));
        }

        @Override
        public void sync() throws IOException {
            synchronized (SimulatedDisk.this) {
                operate();
                logSyncs++;
                if (!skipLogSyncs) {
                    unsyncedLog.forEach(changes -> apply(changes, durableKeys));
                    unsyncedLog.clear();
                }
            }
        }

        @Override
        public void close() {}
    };
}
