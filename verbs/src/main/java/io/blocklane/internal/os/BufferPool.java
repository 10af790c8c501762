package io.blocklane.internal.os;

import java.util.BitSet;

/** Allocates a connection's data memory in whole pages. Only the connection's thread uses a pool. */
public final class BufferPool {
    public static final int PAGE = 4096;
    public static final int EXHAUSTED = -1;

    private final int start;
    private final int pages;
    private final BitSet taken;

    /** Manages {@code size} bytes of the connection's memory, from {@code start}. */
    public BufferPool(int start, int size) {
        this.start = start;
        pages = size / PAGE;
        taken = new BitSet(pages);
    }

    /**
     * Returns the offset of the allocation, or {@link #EXHAUSTED}. The search is first fit from the lowest offset,
     * which keeps reusing the pages that are warm in the CPU cache.
     */
    public int allocate(int bytes) {
        int wanted = pagesFor(bytes);
        for (int first = taken.nextClearBit(0); first + wanted <= pages; ) {
            int obstacle = taken.nextSetBit(first);
            if (obstacle < 0 || obstacle >= first + wanted) {
                taken.set(first, first + wanted);
                return start + first * PAGE;
            }
            first = taken.nextClearBit(obstacle);
        }
        return EXHAUSTED;
    }

    public void free(int offset, int bytes) {
        int first = (offset - start) / PAGE;
        taken.clear(first, first + pagesFor(bytes));
    }

    public static int pagesFor(int bytes) {
        return (bytes + PAGE - 1) / PAGE;
    }
}
