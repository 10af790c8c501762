package io.blocklane.internal.server.cluster;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Work that is done again and again in the background, never twice at once. One thread calls {@link #tick}. */
final class Chore {
    private static final Logger LOG = LoggerFactory.getLogger(Chore.class);

    private final Executor executor;
    private final Duration interval;
    private final Runnable work;
    private volatile CompletableFuture<?> running = CompletableFuture.completedFuture(true);
    private long due = System.nanoTime();

    Chore(Executor executor, Duration interval, Runnable work) {
        this.executor = executor;
        this.interval = interval;
        this.work = work;
    }

    void tick() {
        if (running.isDone() && System.nanoTime() - due >= 0) {
            due = System.nanoTime() + interval.toNanos();
            running = CompletableFuture.runAsync(() -> guard(work), executor);
        }
    }

    static void guard(Runnable work) {
        try {
            work.run();
        } catch (RuntimeException e) {
            LOG.error("The cluster's upkeep hit a bug", e);
        }
    }

    /** Once the ticks have stopped. */
    void finish() {
        running.join();
    }
}
