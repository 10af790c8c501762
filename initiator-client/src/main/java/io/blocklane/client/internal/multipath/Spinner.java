package io.blocklane.client.internal.multipath;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Decides whether a queue's thread, having found no work, looks again or goes to sleep. Waking a thread takes a good
 * part of the time that a fast drive needs for a request, so the thread stays awake for an answer that is likely to
 * come soon.
 *
 * <p>During such a wait the thread yields its core, which other threads may need in order to produce the answer. If
 * another thread then keeps the core for a whole time slice, the machine is busy, and the following waits do not yield.
 */
final class Spinner {
    /** The thread stays awake this long after any work. */
    private static final long SHORT_SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

    /** The thread stays awake this long for an answer, if the previous answer came within this time. */
    private static final long LONG_SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(400);

    /** After losing its core, the thread does not yield for this many answers, so few requests lose a time slice. */
    private static final int BACKOFF_ANSWERS = 1000;

    private final LongSupplier nanoTime;
    private final Runnable yieldCore;
    private long lastWork;
    private int answersUntilYield;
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
    }

    void noteWork(long now) {
        if (waitedForAnswer) {
            waitedForAnswer = false;
            answersUntilYield = Math.max(0, answersUntilYield - 1);
            answersComeSoon = now - lastWork < LONG_SPIN_NANOS;
        }
        lastWork = now;
    }

    /** Lets a moment pass and returns true, or returns false if the thread should sleep. */
    boolean spin(boolean awaitsAnswer) {
        long now = nanoTime.getAsLong();
        waitedForAnswer = awaitsAnswer;
        if (awaitsAnswer && answersComeSoon && now - lastWork < LONG_SPIN_NANOS && answersUntilYield == 0) {
            yieldCore.run();
            if (nanoTime.getAsLong() - now > LONG_SPIN_NANOS) {
                answersUntilYield = BACKOFF_ANSWERS;
            }
            return true;
        }
        Thread.onSpinWait();
        return now - lastWork < SHORT_SPIN_NANOS;
    }
}
