package io.blocklane.internal.server.net;

import java.time.Duration;

/**
 * Decides how long an idle poller looks for work before it sleeps. Waking a thread costs more than serving a read, so
 * it pays to spin through a host's turnaround or a fast disk's write. The time grows with the poller's recent spells of
 * work. That fits it to the load and to the speed of the machine, and bounds the CPU that spinning takes relative to the
 * CPU that serving takes. Only the poller thread uses this class.
 */
public final class SpinBudget {
    /** The poller spins for this many times its average spell of work. */
    private static final int SPIN_PER_WORK = 8;

    /** The longest spin, as a multiple of the shortest. */
    private static final int MAX_EXTENSION = 40;

    /** A new spell of work has this fraction of the weight in the moving average. */
    private static final int SMOOTHING = 8;

    private final long leastNanos;
    private long averageWork;
    private long workStart;
    private long idleStart;
    private boolean working;

    /** @param least the time to spin after any work. With zero, the poller never spins */
    public SpinBudget(Duration least) {
        leastNanos = least.toNanos();
    }

    /** Notes that the poller has found work, or has been woken, at that time. */
    public void work(long now) {
        if (!working) {
            working = true;
            workStart = now;
        }
    }

    /** Notes that the poller has found nothing to do at that time, and returns whether it should look again. */
    public boolean shouldSpin(long now) {
        if (working) {
            working = false;
            idleStart = now;
            averageWork += (Math.min(now - workStart, MAX_EXTENSION * leastNanos) - averageWork) / SMOOTHING;
        }
        return now - idleStart
                < Math.max(leastNanos, Math.min(SPIN_PER_WORK * averageWork, MAX_EXTENSION * leastNanos));
    }
}
