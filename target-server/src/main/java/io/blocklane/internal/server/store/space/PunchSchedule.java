package io.blocklane.internal.server.store.space;

import java.util.BitSet;

/**
 * When a zone's free slots go back to the file system. A busy zone refills itself. What overwrites have left is kept
 * through a pause as well, since the next writes would only have to allocate it again.
 */
final class PunchSchedule {
    /** A minute. */
    static final int TICKS_TO_KEEP = 30;

    private final AllocationSummary summary;
    private final BitSet wantedBack = new BitSet();
    private final BitSet busyThisTick = new BitSet();
    private final BitSet busyThisMinute = new BitSet();
    private boolean shrunk = true;
    private long ticks;

    PunchSchedule(AllocationSummary summary) {
        this.summary = summary;
    }

    void noteBusy(int group) {
        busyThisTick.set(group);
    }

    /** Data was discarded or deleted, so someone expects all free space back. */
    void noteShrunk() {
        shrunk = true;
    }

    /** Once a tick: the zones that are due. */
    BitSet tick(long roomInSlots) {
        BitSet due = summary.unpunched();
        if (shrunk) {
            wantedBack.or(due);
            shrunk = false;
        }
        wantedBack.and(due);
        busyThisMinute.or(busyThisTick);
        BitSet kept = summary.unpunched();
        if (++ticks % TICKS_TO_KEEP == 0) {
            kept.and(busyThisMinute);
            busyThisMinute.clear();
        }
        kept.andNot(wantedBack);
        if (freeSlotsIn(kept) < roomInSlots / 2) {
            due.andNot(kept);
        }
        due.andNot(busyThisTick);
        busyThisTick.clear();
        return due;
    }

    private long freeSlotsIn(BitSet groups) {
        return groups.stream()
                .mapToLong(group -> AllocationGroup.SLOTS - summary.owned(group))
                .sum();
    }
}
