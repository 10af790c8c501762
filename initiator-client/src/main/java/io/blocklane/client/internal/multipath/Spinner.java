package io.blocklane.client.internal.multipath;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Decides whether a queue's thread, having found no work, looks again or goes to sleep. Waking a thread takes a good
 * part of the time that a fast drive needs for a request, so the thread stays awake for an answer that is likely to
 * come soon.
 *
 * <p>During such a wait the thread yields its core, which other threads may need in order to produce the answer. But a
 * thread that never sleeps keeps the core for a whole time slice, so one long yield ends yielding for a while.
 */
final class Spinner {
    /** The thread stays awake this long after any work. */
    static final long SHORT_SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

    /** The thread stays awake this long for an answer, if the previous answer came within this time. */
    static final long LONG_SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(400);

    /** After a long yield there is no other for this many times its length, so they cost about 3% of the time. */
    private static final int BACKOFF_PER_YIELD = 32;

    private static final long MAX_BACKOFF_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final LongSupplier nanoTime;
    private final Runnable yieldCore;
    private long lastWork;
    private long mayYieldFrom;
    private boolean waitedForAnswer;
    private boolean answersComeSoon;

    @SuppressWarnings("ThreadPriorityCheck") // only speed depends on it
    Spinner() {
        this(System::nanoTime, Thread::yield);
    }

    Spinner(LongSupplier nanoTime, Runnable yieldCore) {
        this.nanoTime = nanoTime;
        this.yieldCore = yieldCore;
        lastWork = nanoTime.getAsLong();
        mayYieldFrom = lastWork;
    }

    void noteWork(long now) {
        if (waitedForAnswer) {
            waitedForAnswer = false;
            answersComeSoon = now - lastWork < LONG_SPIN_NANOS;
        }
        lastWork = now;
    }

    /** Lets a moment pass and returns true, or returns false if the thread should sleep. */
    boolean spin(boolean awaitsAnswer) {
        long now = nanoTime.getAsLong();
        waitedForAnswer = awaitsAnswer;
        if (awaitsAnswer && answersComeSoon && now - lastWork < LONG_SPIN_NANOS && now - mayYieldFrom >= 0) {
            yieldCore.run();
            long away = nanoTime.getAsLong() - now;
            if (away > LONG_SPIN_NANOS) {
                mayYieldFrom = now + Math.min(BACKOFF_PER_YIELD * away, MAX_BACKOFF_NANOS);
            }
            return true;
        }
        Thread.onSpinWait();
        return now - lastWork < SHORT_SPIN_NANOS;
    }
}
