package io.blocklane.internal.server.cluster.move;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Decides when a move may pause its hosts for the last round. Each round copies what hosts wrote during the one before,
 * so rounds shrink only while the copy is faster than the hosts. If they do not, the copy's rate limit is lifted, and
 * after that the hosts are slowed down, more with each round.
 */
final class Convergence {
    /** The round after one this short or this small makes a short pause. */
    private static final Duration SHORT_ROUND = Duration.ofMillis(500);

    private static final long SMALL_ROUND_BYTES = 2 << 20;
    private static final long MIN_HOST_CAP = 1 << 20;

    private long previousBytes = Long.MAX_VALUE;
    private boolean unthrottled;
    private long hostCap;

    /** Takes note of a round that has been copied. Returns whether the next one may be the last. */
    boolean isReachedBy(long bytes, Duration time) {
        boolean calm = isSmall(bytes) || time.compareTo(SHORT_ROUND) <= 0;
        if (!calm && bytes > previousBytes - previousBytes / 4) {
            if (unthrottled) {
                long speed = bytes / time.toMillis() * TimeUnit.SECONDS.toMillis(1);
                hostCap = Math.max(MIN_HOST_CAP, (hostCap == 0 ? speed : hostCap) / 2);
            }
            unthrottled = true;
        }
        previousBytes = bytes;
        return calm;
    }

    static boolean isSmall(long roundBytes) {
        return roundBytes <= SMALL_ROUND_BYTES;
    }

    boolean isUnthrottled() {
        return unthrottled;
    }

    /** See {@link GroupMove#hostCap}. */
    long hostCap() {
        return hostCap;
    }
}
