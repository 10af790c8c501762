package io.blocklane.internal.server.store.journal;

import java.time.Duration;

/** Times one thread's current operation. Other threads may read the elapsed time while it runs. */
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
