package io.blocklane.internal.server.store;

import java.time.Duration;

/** Times what one thread is doing, for others to read meanwhile. */
final class Stopwatch {
    private volatile long startedAt;
    private volatile boolean running;

    void start() {
        startedAt = System.nanoTime();
        running = true;
    }

    /** Returns the nanoseconds since the start. */
    long stop() {
        running = false;
        return System.nanoTime() - startedAt;
    }

    /** Zero while it is stopped. */
    Duration elapsed() {
        return running ? Duration.ofNanos(System.nanoTime() - startedAt) : Duration.ZERO;
    }

    boolean isRunning() {
        return running;
    }
}
