package io.blocklane.internal.server.cluster.group;

import java.time.Duration;
import java.util.OptionalLong;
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

    /**
     * Empty while there is no lease. No point in time can stand for that, because a reader may have taken the time
     * before it, and would find that the lease still held then.
     */
    private volatile OptionalLong end = OptionalLong.empty();

    void extendFrom(long proposedAt) {
        end = OptionalLong.of(proposedAt + NANOS);
    }

    void revoke() {
        end = OptionalLong.empty();
    }

    boolean holdsAt(long now) {
        return nanosLeftAt(now) > 0;
    }

    boolean isDueAt(long now) {
        return nanosLeftAt(now) < NANOS / 2;
    }

    private long nanosLeftAt(long now) {
        return end.orElse(now) - now;
    }
}
