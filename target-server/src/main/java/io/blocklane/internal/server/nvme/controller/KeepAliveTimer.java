package io.blocklane.internal.server.nvme.controller;

import java.util.concurrent.TimeUnit;

/**
 * A controller's keep-alive timer. Once it has run out, it stays so.
 *
 * <p>The timer is also what keeps an old write from landing late. Linux sends a keep-alive after half the timeout, and
 * gives a path up when that has gone unanswered for the whole timeout. So the timer has to run out within one and a
 * half timeouts, and I/O commands must not restart it. This class is thread-safe.
 */
final class KeepAliveTimer {
    /** The timeout of a discovery controller whose host has asked for none. */
    static final long DISCOVERY_MILLIS = 120_000;
    /** The timer runs for this fraction of the timeout longer, for the sake of a host that is late. */
    private static final int GRACE_FRACTION = 4;

    private volatile long millis;
    private volatile long deadline;

    /** Zero turns the timer off. */
    synchronized void set(long timeoutMillis) {
        deadline = deadlineFrom(System.nanoTime(), timeoutMillis);
        millis = timeoutMillis;
    }

    long millis() {
        return millis;
    }

    synchronized void restart(long now) {
        if (!hasRunOut(now)) {
            deadline = deadlineFrom(now, millis);
        }
    }

    private static long deadlineFrom(long now, long timeoutMillis) {
        return now + TimeUnit.MILLISECONDS.toNanos(timeoutMillis + timeoutMillis / GRACE_FRACTION);
    }

    boolean hasRunOut(long now) {
        return millis != 0 && now - deadline > 0;
    }
}
