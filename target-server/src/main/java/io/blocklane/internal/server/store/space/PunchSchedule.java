package io.blocklane.internal.server.store.space;

import java.util.BitSet;

/**
 * Decides when an allocation group's free slots are returned to the file system by hole punching. A busy group is
 * skipped, because new writes will refill it. Space that overwrites have freed is also kept through a short idle
 * period, because the file system would only have to allocate it again for the next writes.
 */
final class PunchSchedule {
    /** How long a group must be idle before the space that overwrites freed is punched: one minute. */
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

    /** Notes that data was discarded or deleted, in which case the user expects all free space to be returned. */
    void noteShrunk() {
        shrunk = true;
    }

    /** Returns the groups that are due for punching. Call this once per housekeeping tick. */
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
