package io.blocklane.internal.server.store.space;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Scans the free slots of one allocation group once, from low to high. */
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

    /** Advances to a run of at least {@code length} free slots, and returns whether the group has such a run left. */
    boolean findRun(int length) {
        while (group != null && (bit = group.busy.nextClearBit(bit)) < AllocationGroup.SLOTS) {
            int free = group.freeRunFrom(bit, length);
            if (free == length) {
                return true;
            }
            bit += free;
        }
        return false;
    }

    long slot() {
        return requireNonNull(group).slot(bit);
    }
}
