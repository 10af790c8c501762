package io.blocklane.internal.server.common;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs work periodically in the background, never two runs at once. A single thread calls {@link #tick}. */
public final class PeriodicTask {
    private static final Logger LOG = LoggerFactory.getLogger(PeriodicTask.class);

    private final Clock clock;
    private final Executor executor;
    private final Duration interval;
    private final Runnable work;
    private volatile CompletableFuture<?> running = CompletableFuture.completedFuture(true);
    private long due;

    public PeriodicTask(Clock clock, Executor executor, Duration interval, Runnable work) {
        this.clock = clock;
        due = clock.nanoTime();
        this.executor = executor;
        this.interval = interval;
        this.work = work;
    }

    public void tick() {
        if (running.isDone() && clock.hasReached(due)) {
            due = clock.after(interval);
            running = CompletableFuture.runAsync(() -> guard(work), executor);
        }
    }

    public static void guard(Runnable work) {
        try {
            work.run();
        } catch (RuntimeException e) {
            LOG.error("A background task hit a bug", e);
        }
    }

    /** Waits for the run that is under way, if any. Call this after the last {@link #tick}. */
    public void finish() {
        clock.join(running);
    }
}
