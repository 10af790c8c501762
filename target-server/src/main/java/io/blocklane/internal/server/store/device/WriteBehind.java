package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.common.Invariant;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Holds the blocks whose payload is in the journal, until they have been written to their slots. With direct I/O, this
 * lets a small write be acknowledged after one disk write instead of two. Readers find the blocks here meanwhile. If
 * the process dies first, recovery writes them from the journal.
 *
 * <p>The writer thread adds blocks. Any thread may read and drain.
 */
public final class WriteBehind {
    private static final int CAPACITY = 256;

    /** With fewer blocks than this, the drain waits until the journal is idle, or for the next payload sync. */
    private static final int WORTH_DRAINING = 32;

    private static final int FILTER_SIZE = 4096;

    private final SlotDevice device;
    private final Runnable makeRoom;

    // A ring of blocks. Those from number "drained" up to number "added" are held.
    private final BufferSlice payload;
    private final long[] slots = new long[CAPACITY];
    private final long[] sequences = new long[CAPACITY];
    private volatile long added;
    private volatile long drained;

    /** Counts the held blocks by the low bits of their slots, so that a read of another block takes no lock. */
    private final AtomicIntegerArray filter = new AtomicIntegerArray(FILTER_SIZE);

    private final ReentrantLock draining = new ReentrantLock();

    /** @param makeRoom frees disk space when a block cannot be written for lack of it */
    public WriteBehind(SlotDevice device, Runnable makeRoom) {
        this.device = device;
        this.makeRoom = makeRoom;
        payload = BufferSlice.allocateAligned(isUsed() ? CAPACITY * Block.SIZE : 0);
    }

    /** Without direct I/O, the page cache does this job. */
    public boolean isUsed() {
        return device.path().isDirect();
    }

    /** How many more blocks can be added. */
    public int room() {
        return (int) (CAPACITY - (added - drained));
    }

    public boolean isWorthDraining() {
        return added - drained >= WORTH_DRAINING;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
    public void add(long slot, long sequence, ByteBuffer from, int index) {
        Invariant.check(room() > 0, "a block is held back only if there is room for it");
        int place = placeOf(added);
        payload.put(place * Block.SIZE, from, index, Block.SIZE);
        slots[place] = slot;
        sequences[place] = sequence;
        filter.incrementAndGet(filterIndexOf(slot));
        added++;
    }

    /** Copies the block that this change has written to this slot. Returns false if it is not held here. */
    public boolean read(long slot, long sequence, BufferSlice into, int at) {
        return filter.get(filterIndexOf(slot)) > 0 && find(slot, sequence, into, at);
    }

    private synchronized boolean find(long slot, long sequence, BufferSlice into, int at) {
        for (long number = added - 1; number >= drained; number--) {
            int place = placeOf(number);
            if (slots[place] == slot && sequences[place] == sequence) {
                into.put(at, payload, place * Block.SIZE, Block.SIZE);
                return true;
            }
        }
        return false;
    }

    /** Writes every block that was added before this call to its slot. */
    public void drain() throws IOException {
        long end = added;
        draining.lock();
        try {
            while (drained < end) {
                drainRun(end);
            }
        } finally {
            draining.unlock();
        }
    }

    /** Makes one disk write, unless there is none to make or another thread is draining. Returns whether it did. */
    public boolean drainOneRun() throws IOException {
        if (!draining.tryLock()) {
            return false;
        }
        try {
            boolean any = drained < added;
            if (any) {
                drainRun(added);
            }
            return any;
        } finally {
            draining.unlock();
        }
    }

    private void drainRun(long end) throws IOException {
        int first = placeOf(drained);
        int count = 1;
        while (drained + count < end
                && first + count < CAPACITY
                && SlotFiles.follows(slots[first + count], slots[first + count - 1])) {
            count++;
        }
        write(first, count);
        forget(first, count);
    }

    private void write(int first, int count) throws IOException {
        try {
            device.write(slots[first], count, payload, first * Block.SIZE);
        } catch (NoSpaceException e) {
            // These writes have been acknowledged, so they get the space that is kept back.
            makeRoom.run();
            device.write(slots[first], count, payload, first * Block.SIZE);
        }
    }

    private synchronized void forget(int first, int count) {
        for (int place = first; place < first + count; place++) {
            filter.decrementAndGet(filterIndexOf(slots[place]));
        }
        drained += count;
    }

    private static int placeOf(long number) {
        return (int) (number % CAPACITY);
    }

    private static int filterIndexOf(long slot) {
        return (int) (slot % FILTER_SIZE);
    }
}
