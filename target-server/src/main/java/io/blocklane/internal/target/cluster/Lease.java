package io.blocklane.internal.target.cluster;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * The time for which a leader may answer reads by itself. It runs from just before the proposal of an entry that then
 * commits. No successor is elected before a quorum has that entry, and each waits a whole lease before it serves.
 */
final class Lease {
    /** Every node has to go by the same, whatever its settings. */
    private static final long NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /** Allows for clocks that differ in speed by a fifth. */
    static final Duration SUCCESSOR_WAIT = Duration.ofNanos(NANOS + NANOS / 5);

    private volatile long end = System.nanoTime();

    void extendFrom(long proposedAt) {
        end = proposedAt + NANOS;
    }

    void revoke() {
        end = System.nanoTime();
    }

    boolean holdsAt(long now) {
        return end - now > 0;
    }

    boolean isDueAt(long now) {
        return end - now < NANOS / 2;
    }
}
