package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.util.List;

/**
 * Free slots that the writer thread has set aside for the pollers, which can then write payload without asking it. The
 * supply grows while pollers find it too small, and is given back when they stop using it. It needs no record on disk,
 * because after a crash every slot that the map does not point to is free.
 */
public final class SlotSupply {
    /** 64 MiB, for each of the two stocks. */
    private static final int MAX_SLOTS = 16_384;

    /** A stock holds at most this fraction of the disk's free space. */
    private static final int ROOM_PER_STOCK = 16;

    private static final int SLOTS_PER_REFILL = Volume.MAX_TRANSFER / Block.SIZE;

    private static final class Stock {
        final boolean longRuns;
        final SlotRuns runs = new SlotRuns();
        int target;
        boolean used;

        Stock(boolean longRuns) {
            this.longRuns = longRuns;
        }
    }

    private final SlotAllocator allocator;
    private final Headroom headroom;
    private final Stock forSmallWrites = new Stock(false);
    private final Stock forLargeWrites = new Stock(true);
    private final SlotRuns incoming = new SlotRuns();
    private volatile boolean low;
    private boolean closed;

    public SlotSupply(SlotAllocator allocator, Headroom headroom) {
        this.allocator = allocator;
        this.headroom = headroom;
    }

    /** Moves slots for a write to {@code into}, and returns false if there are too few. Safe for any thread. */
    public synchronized boolean tryTake(int blocks, SlotRuns into) {
        Stock stock = SlotAllocator.wantsLongRuns(blocks) ? forLargeWrites : forSmallWrites;
        stock.used = true;
        boolean enough = !closed && stock.runs.left() >= blocks;
        if (enough) {
            stock.runs.moveTo(into, blocks);
        } else {
            stock.target = Math.min(MAX_SLOTS, stock.target + 2 * blocks);
        }
        if (!low && stock.runs.left() < stock.target - stock.target / 4) {
            low = true;
        }
        return enough;
    }

    /** Writer thread only. */
    public void refill() throws IOException {
        if (low) {
            low = false;
            refill(forSmallWrites);
            refill(forLargeWrites);
        }
    }

    private void refill(Stock stock) throws IOException {
        // The allocator may have to read from the disk, so it is called without the lock that pollers need.
        for (int missing = shortfall(stock); missing > 0; missing -= SLOTS_PER_REFILL) {
            int blocks = stock.longRuns ? SLOTS_PER_REFILL : Math.min(missing, SLOTS_PER_REFILL);
            if (!headroom.admit(blocks * Block.SIZE)) {
                break;
            }
            allocator.take(blocks, stock.longRuns, incoming);
        }
        synchronized (this) {
            stock.runs.removeUsed();
            incoming.moveTo(stock.runs, incoming.left());
        }
        incoming.clear();
    }

    private synchronized int shortfall(Stock stock) {
        return closed ? 0 : (int) Math.min(stock.target, allocator.roomInSlots() / ROOM_PER_STOCK) - stock.runs.left();
    }

    /** Gives back the stocks that were not used since the last tick, or both on a full disk. Writer thread only. */
    public void tick(boolean diskFull) throws IOException {
        for (Stock stock : List.of(forSmallWrites, forLargeWrites)) {
            synchronized (this) {
                if (diskFull || !stock.used) {
                    stock.runs.moveTo(incoming, stock.runs.left());
                    stock.target = 0;
                }
                stock.used = false;
            }
            allocator.releaseRest(incoming);
        }
    }

    /** No later {@link #tryTake} succeeds. Safe for any thread. */
    public synchronized void close() {
        closed = true;
    }
}
