package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.common.Invariant;
import java.util.Arrays;

/** A list of runs of consecutive slots, which is used up from the front. No run crosses an allocation group's end. */
public final class SlotRuns {
    private static final int SMALL = 4;

    private long[] firstSlots = new long[SMALL];
    private int[] counts = new int[SMALL];
    private int size;

    // How far the list is used up: a number of whole runs, and a number of slots of the next run.
    private int usedRuns;
    private int usedOfRun;

    private int total;
    private int left;

    /** The number of slots that are not used up. */
    public int left() {
        return left;
    }

    /** The number of slots, used up or not. */
    public int total() {
        return total;
    }

    void add(long slot, int count) {
        total += count;
        left += count;
        if (size > usedRuns && firstSlots[size - 1] + counts[size - 1] == slot && AllocationGroup.bitOf(slot) != 0) {
            counts[size - 1] += count;
            return;
        }
        if (size == counts.length) {
            firstSlots = Arrays.copyOf(firstSlots, 2 * size);
            counts = Arrays.copyOf(counts, 2 * size);
        }
        firstSlots[size] = slot;
        counts[size++] = count;
    }

    /** The first slot that is not used up. */
    public long nextSlot() {
        return firstSlots[usedRuns] + usedOfRun;
    }

    /** Uses up at most {@code wanted} consecutive slots, starting at {@link #nextSlot}, and returns how many. */
    public int use(int wanted) {
        Invariant.check(left > 0, "a write uses no more slots than it has been given");
        int count = Math.min(wanted, counts[usedRuns] - usedOfRun);
        usedOfRun += count;
        left -= count;
        if (usedOfRun == counts[usedRuns]) {
            usedRuns++;
            usedOfRun = 0;
        }
        return count;
    }

    /** Uses up that many slots, and adds them to the other list. */
    void moveTo(SlotRuns other, int slots) {
        for (int done = 0; done < slots; ) {
            long slot = nextSlot();
            int count = use(slots - done);
            other.add(slot, count);
            done += count;
        }
    }

    /** Makes all slots unused again. */
    public void rewind() {
        usedRuns = 0;
        usedOfRun = 0;
        left = total;
    }

    public void clear() {
        size = 0;
        total = 0;
        rewind();
    }

    /** Removes the slots that are used up. */
    void removeUsed() {
        size -= usedRuns;
        System.arraycopy(firstSlots, usedRuns, firstSlots, 0, size);
        System.arraycopy(counts, usedRuns, counts, 0, size);
        if (size > 0) {
            firstSlots[0] += usedOfRun;
            counts[0] -= usedOfRun;
        }
        total = left;
        rewind();
    }
}
