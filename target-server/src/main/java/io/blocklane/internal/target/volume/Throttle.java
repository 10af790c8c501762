package io.blocklane.internal.target.volume;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Stands in front of one volume, and holds its requests back, in order, to keep it to its caps. Without caps it takes no lock. */
public final class Throttle {
    private static final double NANOS_PER_SECOND = 1e9;
    /** How much unused allowance is kept. It makes up for a late timer. */
    private static final long BURST_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    /** Runs an action after a delay, on another thread. */
    public interface Timer {
        void schedule(Runnable action, long delayNanos);
    }

    private final Timer timer;
    private final LongSupplier clock;
    private final Queue<VolumeIo> held = new ArrayDeque<>();
    private volatile boolean capped;
    private RateLimits limits = RateLimits.NONE;
    // When each cap allows the next request.
    private long requestsDue;
    private long bytesDue;
    private boolean timerSet;

    public Throttle(Timer timer, LongSupplier clock) {
        this.timer = timer;
        this.clock = clock;
    }

    public synchronized void limit(RateLimits next) {
        if (!next.equals(limits)) {
            limits = next;
            requestsDue = clock.getAsLong();
            bytesDue = requestsDue;
            // A timer that was set under the old caps may be far off.
            timerSet = false;
            release();
            capped = !next.equals(RateLimits.NONE);
        }
    }

    public boolean tryRead(VolumeIo read) {
        if (!capped) {
            return read.volume().tryRead(read);
        }
        if (!isClear() || !read.volume().tryRead(read)) {
            return false;
        }
        charge(read);
        return true;
    }

    private synchronized boolean isClear() {
        return held.isEmpty() && nanosUntilDue() <= 0;
    }

    public void submit(VolumeIo io) {
        if (!capped) {
            io.volume().submit(io);
            return;
        }
        synchronized (this) {
            held.add(io);
            release();
        }
    }

    /** Ends the request unserved, if it is still held back, so that an abort need not wait for the caps. */
    public void withdraw(VolumeIo io) {
        boolean wasHeld;
        synchronized (this) {
            wasHeld = held.remove(io);
        }
        if (wasHeld) {
            io.complete(VolumeIo.Status.UNAVAILABLE);
        }
    }

    private void release() {
        while (!held.isEmpty() && nanosUntilDue() <= 0) {
            VolumeIo io = held.remove();
            charge(io);
            io.volume().submit(io);
        }
        if (!held.isEmpty() && !timerSet) {
            timerSet = true;
            RateLimits setUnder = limits;
            timer.schedule(() -> onTimer(setUnder), nanosUntilDue());
        }
    }

    private synchronized void onTimer(RateLimits setUnder) {
        if (setUnder.equals(limits)) {
            timerSet = false;
            release();
        }
    }

    private long nanosUntilDue() {
        long now = clock.getAsLong();
        return Math.max(requestsDue - now, bytesDue - now);
    }

    private synchronized void charge(VolumeIo io) {
        int bytes =
                switch (io.op()) {
                    case READ, WRITE, COMPARE_AND_WRITE, OR -> io.length();
                    case DISCARD, FLUSH, FIND_EXTENT -> 0;
                };
        long earliest = clock.getAsLong() - BURST_NANOS;
        requestsDue = earliest + Math.max(0, requestsDue - earliest) + nanosFor(1, limits.iops());
        bytesDue = earliest + Math.max(0, bytesDue - earliest) + nanosFor(bytes, limits.bandwidth());
    }

    private static long nanosFor(int amount, long rate) {
        return rate == 0 ? 0 : Math.round(amount * NANOS_PER_SECOND / rate);
    }
}
