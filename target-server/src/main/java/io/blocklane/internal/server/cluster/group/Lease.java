package io.blocklane.internal.server.cluster.group;

import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;

/**
 * The read lease: the time for which a leader may answer reads without contacting a quorum. The lease runs from just
 * before the proposal of an entry that then commits. Because that entry committed in this leader's term, any successor
 * was elected after the proposal. The successor has that entry, and serves only when more than a lease has passed since
 * it received the last of them.
 */
final class Lease {
    /** The length of a lease. It is not configurable, because all nodes must use the same length. */
    private static final long NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /**
     * How long after it has received its last entry a new leader may serve. The margin allows for clocks that differ in
     * speed by a fifth.
     */
    static final Duration SUCCESSOR_WAIT = Duration.ofNanos(NANOS + NANOS / 5);

    /**
     * When the lease expires, or empty while there is no lease. Revoking cannot just set this to the present time,
     * because a reader that read the clock a moment earlier would find that the lease still held.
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
