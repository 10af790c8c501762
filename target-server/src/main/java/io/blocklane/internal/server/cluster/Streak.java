package io.blocklane.internal.server.cluster;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How long something has been so without a break. For one thread. */
final class Streak {
    private @Nullable Object subject;
    private long since;

    /** Notes what is so now, or null for nothing, and returns whether the same has been for that long. */
    boolean lasts(@Nullable Object now, Duration time) {
        if (now == null || !now.equals(subject)) {
            subject = now;
            since = System.nanoTime();
        }
        return now != null && System.nanoTime() - since >= time.toNanos();
    }

    boolean holds(boolean condition, Duration time) {
        return lasts(condition ? Boolean.TRUE : null, time);
    }
}
