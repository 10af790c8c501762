package io.blocklane.internal.server.schedule;

import java.io.Closeable;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;

/** Runs a step again and again on a thread of its own. The step says how long to sleep, and {@link #wake} ends the sleep. */
public final class Repeater implements Closeable {
    /** A sleep is measured on the monotonic clock, so this is how long a jump of the time of day can go unnoticed. */
    public static final Duration LONGEST_SLEEP = Duration.ofSeconds(10);

    private final Thread thread;
    private final Semaphore wakeUps = new Semaphore(0);
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile boolean closing;

    public Repeater(String name, Supplier<Duration> step) {
        thread = new Thread(() -> repeat(step), name);
        thread.setDaemon(true);
    }

    public void start() {
        thread.start();
    }

    public void wake() {
        wakeUps.release();
    }

    private void repeat(Supplier<Duration> step) {
        try {
            while (!closing) {
                Duration sleep = LONGEST_SLEEP;
                try {
                    sleep = Collections.min(List.of(step.get(), LONGEST_SLEEP));
                } catch (RuntimeException e) {
                    LoggerFactory.getLogger(Repeater.class).error("The thread {} hit a bug", thread.getName(), e);
                }
                if (wakeUps.tryAcquire(sleep.toNanos(), TimeUnit.NANOSECONDS)) {
                    wakeUps.drainPermits();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            ended.complete(true);
        }
    }

    /** Like {@link #close}, for a step that may be stuck on a remote machine. It waits only so long. */
    void abandonAfter(Duration patience) {
        var unused = ended.completeOnTimeout(false, patience.toMillis(), TimeUnit.MILLISECONDS);
        close();
    }

    /** Waits for the step that is under way. It is not interrupted, because an interrupt closes the files that it is using. */
    @Override
    public void close() {
        closing = true;
        wake();
        if (thread.isAlive()) {
            ended.join();
        }
    }
}
