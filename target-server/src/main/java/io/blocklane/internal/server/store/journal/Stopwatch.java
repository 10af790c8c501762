package io.blocklane.internal.server.store.journal;

import java.time.Duration;

/** Times what one thread is doing, for others to read meanwhile. */
public final class Stopwatch {
    private volatile long startedAt;
    private volatile boolean running;

    public void start() {
        startedAt = System.nanoTime();
        running = true;
    }

    /** Returns the nanoseconds since the start. */
    public long stop() {
        running = false;
        return System.nanoTime() - startedAt;
    }

    /** Zero while it is stopped. */
    public Duration elapsed() {
        return running ? Duration.ofNanos(System.nanoTime() - startedAt) : Duration.ZERO;
    }

    public boolean isRunning() {
        return running;
    }
}
