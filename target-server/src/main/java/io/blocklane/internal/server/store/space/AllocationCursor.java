package io.blocklane.internal.server.store.space;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Goes once through the free slots of a zone, from low to high. */
final class AllocationCursor {
    private @Nullable AllocationGroup group;
    private int bit;

    void open(AllocationGroup next) {
        group = next;
        bit = 0;
    }

    boolean isIn(AllocationGroup candidate) {
        return group == candidate;
    }

    /** Moves on to a run of at least {@code length} free slots, and returns whether the zone has one left. */
    boolean findRun(int length) {
        while (group != null && (bit = group.busy.nextClearBit(bit)) < AllocationGroup.SLOTS) {
            int end = group.endOfFreeRun(bit);
            if (end - bit >= length) {
                return true;
            }
            bit = end;
        }
        return false;
    }

    long slot() {
        return requireNonNull(group).slot(bit);
    }
}
