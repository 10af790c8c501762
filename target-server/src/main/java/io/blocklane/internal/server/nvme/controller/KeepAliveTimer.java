package io.blocklane.internal.server.nvme.controller;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A controller's keep-alive timer. Once it has run out, it stays so. This class is thread-safe.
 *
 * <p>The timer also keeps an old write from landing late, so I/O commands must not restart it. Linux sends a keep-alive
 * after half the timeout, and gives a path up when one has gone unanswered for the whole timeout. That keep-alive may
 * have arrived, and only its answer have been lost. So writes stop before the timeout is over, as soon as the next
 * keep-alive is overdue. They wait instead of failing, because the host may only be late.
 */
final class KeepAliveTimer {
    /** The timeout of a discovery controller whose host has asked for none. */
    static final long DISCOVERY_MILLIS = 120_000;

    /** Writes stop a quarter of the timeout early, and the controller ends a quarter of the timeout late. */
    private static final int MARGIN_FRACTION = 4;

    private volatile long millis;
    private volatile long restartedAt;
    private @Nullable CompletableFuture<Boolean> nextRestart;

    /** Zero turns the timer off. */
    synchronized void set(long timeoutMillis) {
        restartedAt = System.nanoTime();
        millis = timeoutMillis;
        announceRestart();
    }

    long millis() {
        return millis;
    }

    synchronized void restart(long now) {
        if (!hasRunOut(now)) {
            restartedAt = now;
            announceRestart();
        }
    }

    private void announceRestart() {
        CompletableFuture<Boolean> awaited = nextRestart;
        nextRestart = null;
        if (awaited != null) {
            awaited.complete(true);
        }
    }

    boolean isOverdue(long now) {
        long timeout = TimeUnit.MILLISECONDS.toNanos(millis);
        return timeout != 0 && now - restartedAt > timeout - timeout / MARGIN_FRACTION;
    }

    boolean hasRunOut(long now) {
        long timeout = TimeUnit.MILLISECONDS.toNanos(millis);
        return timeout != 0 && now - restartedAt > timeout + timeout / MARGIN_FRACTION;
    }

    /** Completes once no keep-alive is overdue, which may be never. */
    synchronized CompletableFuture<Boolean> whenOnTime(long now) {
        if (!isOverdue(now)) {
            return CompletableFuture.completedFuture(true);
        }
        if (nextRestart == null) {
            nextRestart = new CompletableFuture<>();
        }
        return nextRestart;
    }
}
