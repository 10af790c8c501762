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
        bit = group == null ? AllocationGroup.SLOTS : group.findFreeRun(bit, AllocationGroup.SLOTS, length);
        return bit < AllocationGroup.SLOTS;
    }

    long slot() {
        return requireNonNull(group).slot(bit);
    }
}
