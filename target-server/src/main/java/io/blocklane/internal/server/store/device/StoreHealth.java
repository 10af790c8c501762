package io.blocklane.internal.server.store.device;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tracks whether the store still accepts changes. A failure lasts until the store is opened again, which runs recovery. */
public final class StoreHealth {
    private static final Logger LOG = LoggerFactory.getLogger(StoreHealth.class);

    private static final long NO_SPACE_NANOS = TimeUnit.SECONDS.toNanos(30);

    private final AtomicReference<@Nullable String> failure = new AtomicReference<>();
    private volatile long lastNoSpace = System.nanoTime() - NO_SPACE_NANOS;

    /** Notes that a write was refused for lack of space. Free-byte counts do not reveal a quota or a lack of inodes. */
    public void noteNoSpace() {
        lastNoSpace = System.nanoTime();
    }

    public boolean hasJustLackedSpace() {
        return System.nanoTime() - lastNoSpace < NO_SPACE_NANOS;
    }

    public boolean isOk() {
        return failure.get() == null;
    }

    public @Nullable String failure() {
        return failure.get();
    }

    public void fail(Throwable cause) {
        String reason = cause instanceof Error ? cause.toString() : String.valueOf(cause.getMessage());
        if (failure.compareAndSet(null, reason)) {
            // An I/O error explains itself; anything else is our bug, and needs its stack.
            LOG.error(
                    "The store accepts no more writes until it is opened again: {}",
                    reason,
                    cause instanceof IOException ? null : cause);
        }
    }

    public void check() throws IOException {
        if (!isOk()) {
            throw new IOException("the store has failed (" + failure.get() + "): fix the cause and restart the server");
        }
    }
}
