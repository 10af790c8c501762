package io.blocklane.internal.server.store.device;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/**
 * Counts the pollers' writes and the writer's blocking jobs that are under way. That shows when one of them does not
 * finish, and tells a stopping writer when the last has. They are counted in two alternating periods, and a period is
 * reused only once all of its operations have ended. Safe for any thread.
 */
public final class StallWatch {
    private static final class Period {
        final LongAdder begun = new LongAdder();
        final LongAdder ended = new LongAdder();

        /** The ends are counted first, so an operation that begins and ends meanwhile cannot hide an unfinished one. */
        boolean isOver() {
            long endedBefore = ended.sum();
            return begun.sum() == endedBefore;
        }
    }

    private final List<Period> periods = List.of(new Period(), new Period());
    private volatile int current;
    private volatile long currentSince = System.nanoTime();

    /** Returns the ticket to pass to {@link #end}. */
    public int begin() {
        int ticket = current;
        periods.get(ticket).begun.increment();
        return ticket;
    }

    public void end(int ticket) {
        periods.get(ticket).ended.increment();
    }

    /** One thread calls this at regular intervals. A stall shows up to one interval late. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
    public void advance() {
        if (previous().isOver()) {
            currentSince = System.nanoTime();
            current = 1 - current;
        }
    }

    /** The least time for which the oldest unfinished operation has been under way. */
    public Duration longestWait() {
        return previous().isOver() ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - currentSince);
    }

    public boolean isIdle() {
        return periods.stream().allMatch(Period::isOver);
    }

    private Period previous() {
        return periods.get(1 - current);
    }
}
