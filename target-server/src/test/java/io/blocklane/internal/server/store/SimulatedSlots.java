package io.blocklane.internal.server.store;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.DataPath;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/** Slots in memory, behind a volatile cache. It shares its disk's lock, and its count of operations. */
public final class SimulatedSlots implements SlotDevice {
    private static final int SECTOR = 512;
    private static final ByteBuffer ZEROS = ByteBuffer.allocate(Block.SIZE);

    private record SlotWrite(long number, long slot, ByteBuffer content) {}

    private final SimulatedDisk disk;
    private final Map<Long, ByteBuffer> cached = new HashMap<>();
    private final Map<Long, ByteBuffer> durable = new HashMap<>();
    private final List<SlotWrite> unsynced = new ArrayList<>();

    private long lastWrite;
    /** Writes fail, though there seems to be room. */
    public volatile boolean overQuota;

    volatile DataPath path = new DataPath(DataPath.Kind.DIRECT, "simulated");

    /** While this is set, the calling thread counts as a poller, whose transfers go to this queue. */
    volatile Executor queue;

    /** Whether the next queued transfer fails, as it does when the kernel would have to wait. */
    volatile BooleanSupplier declines = () -> false;

    /** Reads of the slots below this one wait for {@link #seek}. */
    volatile long firstFast;

    final CompletableFuture<Boolean> seek = new CompletableFuture<>();
    /** Syncs wait for it. */
    volatile CompletableFuture<Boolean> syncGate = CompletableFuture.completedFuture(true);

    public volatile boolean syncFails;
    /** What a bug or a full heap would throw from a write. */
    volatile Error writeError;
    /** A bug planted on purpose, to show that a test can fail. */
    volatile boolean skipSyncs;

    int syncs;

    public SimulatedSlots(SimulatedDisk disk) {
        this.disk = disk;
    }

    /** Keeps what was synced, and drops, tears and reorders the rest. */
    void cutPower(Random random) {
        for (SlotWrite write : unsynced) {
            int fate = random.nextInt(3);
            ByteBuffer mixed =
                    ByteBuffer.allocate(Block.SIZE).put(0, durable.getOrDefault(write.slot(), ZEROS), 0, Block.SIZE);
            for (int at = 0; at < Block.SIZE; at += SECTOR) {
                if (fate == 0 || (fate == 1 && random.nextBoolean())) {
                    mixed.put(at, write.content(), at, SECTOR);
                }
            }
            durable.put(write.slot(), mixed);
        }
        unsynced.clear();
        cached.clear();
        cached.putAll(durable);
    }

    /** Replaces each block that has this content, on the disk and in its cache. */
    void rot(byte[] content, byte[] wrong) {
        synchronized (disk) {
            for (Map<Long, ByteBuffer> blocks : List.of(cached, durable)) {
                blocks.replaceAll(
                        (slot, block) -> block.equals(ByteBuffer.wrap(content)) ? ByteBuffer.wrap(wrong) : block);
            }
        }
    }

    boolean hasOnDisk(byte[] content) {
        synchronized (disk) {
            return durable.containsValue(ByteBuffer.wrap(content));
        }
    }

    long backed() {
        synchronized (disk) {
            return cached.values().stream()
                    .filter(content -> !content.equals(ZEROS))
                    .count();
        }
    }

    @Override
    public DataPath path() {
        return path;
    }

    @Override
    public boolean canQueue() {
        return queue != null && path.kind() != DataPath.Kind.BUFFERED;
    }

    @Override
    public void queueRead(long slot, int count, BufferSlice into, int at, DiskQueue.Completion completion) {
        queue.execute(() -> {
            read(slot, count, into, at);
            completion.transferred(!declines.getAsBoolean());
        });
    }

    @Override
    public void queueWrite(long slot, int count, BufferSlice from, int at, DiskQueue.Completion completion) {
        queue.execute(() -> completion.transferred(!declines.getAsBoolean() && tryWrite(slot, count, from, at)));
    }

    private boolean tryWrite(long slot, int count, BufferSlice from, int at) {
        try {
            write(slot, count, from, at);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    @Override
    public void preallocate(long slot, int count) {}

    @Override
    public void read(long slot, int count, BufferSlice into, int at) {
        if (slot < firstFast) {
            seek.join();
        }
        synchronized (disk) {
            for (int i = 0; i < count; i++) {
                into.put(at + i * Block.SIZE, cached.getOrDefault(slot + i, ZEROS), 0, Block.SIZE);
            }
        }
    }

    @Override
    public void write(long slot, int count, BufferSlice from, int at) throws IOException {
        synchronized (disk) {
            // The journal writes so many zeros that most crashes would come among those.
            if (!from.isZero(at, count * Block.SIZE)) {
                disk.operate();
                disk.trace("write " + count + " at " + slot);
            }
            if (writeError != null) {
                throw writeError;
            }
            if (overQuota) {
                throw new NoSpaceException("write");
            }
            for (int i = 0; i < count; i++) {
                put(
                        slot + i,
                        ByteBuffer.allocate(Block.SIZE)
                                .put(0, from.buffer(), from.start() + at + i * Block.SIZE, Block.SIZE));
            }
        }
    }

    private void put(long slot, ByteBuffer content) {
        cached.put(slot, content);
        unsynced.add(new SlotWrite(++lastWrite, slot, content));
    }

    @Override
    public void sync() throws IOException {
        long covered;
        synchronized (disk) {
            // A sync promises nothing about a write that comes while it is under way.
            covered = lastWrite;
        }
        sync(0, covered);
    }

    @Override
    public boolean canWriteThrough() {
        return disk.slots.path.isDirect();
    }

    @Override
    public void writeThrough(long slot, int count, BufferSlice from) throws IOException {
        long last;
        synchronized (disk) {
            write(slot, count, from, 0);
            last = lastWrite;
        }
        sync(last - count, last);
    }

    /** Makes the writes after number {@code skipped}, up to number {@code covered}, durable. */
    private void sync(long skipped, long covered) throws IOException {
        syncGate.join();
        disk.duringSync(this);
        synchronized (disk) {
            disk.operate();
            disk.trace("sync " + covered);
            syncs++;
            if (syncFails) {
                // As Linux does: the pages stay readable, but are never written.
                unsynced.clear();
                throw new IOException("simulated fsync failure");
            }
            if (!skipSyncs) {

                unsynced.stream()
                        .filter(write -> write.number() > skipped && write.number() <= covered)
                        .forEach(write -> durable.put(write.slot(), write.content()));
                unsynced.removeIf(write -> write.number() > skipped && write.number() <= covered);
            }
        }
    }

    @Override
    public void readFromDisk(long slot, int count, BufferSlice into, int at) {
        read(slot, count, into, at);
    }

    @Override
    public OptionalLong length(int file) {
        synchronized (disk) {
            return cached.keySet().stream()
                    .filter(slot -> SlotFiles.fileOf(slot) == file)
                    .mapToLong(slot -> slot % SlotFiles.SLOTS_PER_FILE + 1)
                    .max();
        }
    }

    @Override
    public String nameOf(int file) {
        return "simulated file " + file;
    }

    @Override
    public void requireInPlace() {}

    @Override
    public void punch(long slot, int count) {
        synchronized (disk) {
            for (long i = slot; i < slot + count && disk.isAlive(); i++) {
                if (cached.containsKey(i)) {
                    put(i, ZEROS);
                }
            }
        }
    }

    @Override
    public void close() {}
}
