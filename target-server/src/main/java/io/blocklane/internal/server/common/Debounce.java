package io.blocklane.internal.server.common;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Tells when a condition has been true for some time without a break. The caller polls it, always from one thread. */
public final class Debounce {
    private final Clock clock;
    private @Nullable Object observed;
    private long since;

    public Debounce(Clock clock) {
        this.clock = clock;
    }

    /** Returns whether every call during the last {@code time} has passed an equal value. Null restarts the wait. */
    public boolean isUnchangedFor(@Nullable Object value, Duration time) {
        if (value == null || !value.equals(observed)) {
            observed = value;
            since = clock.nanoTime();
        }
        return value != null && clock.nanoTime() - since >= time.toNanos();
    }

    /** Returns whether every call during the last {@code time} has passed true. */
    public boolean isTrueFor(boolean condition, Duration time) {
        return isUnchangedFor(condition ? Boolean.TRUE : null, time);
    }

    public void reset() {
        observed = null;
    }
}
