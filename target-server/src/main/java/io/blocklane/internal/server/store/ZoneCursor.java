package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Goes once through the free slots of a zone, from low to high. */
final class ZoneCursor {
    private @Nullable Zone zone;
    private int bit;

    void open(Zone next) {
        zone = next;
        bit = 0;
    }

    boolean isIn(Zone candidate) {
        return zone == candidate;
    }

    /** Moves on to a run of at least {@code length} free slots, and returns whether the zone has one left. */
    boolean findRun(int length) {
        while (zone != null && (bit = zone.busy.nextClearBit(bit)) < Zone.SLOTS) {
            int end = zone.endOfFreeRun(bit);
            if (end - bit >= length) {
                return true;
            }
            bit = end;
        }
        return false;
    }

    long slot() {
        return requireNonNull(zone).slot(bit);
    }
}
