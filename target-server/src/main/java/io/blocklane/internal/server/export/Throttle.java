package io.blocklane.internal.server.export;

import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.VolumeIo;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.slf4j.LoggerFactory;

/**
 * Enforces one volume's rate caps by holding requests back. Clients share the caps by weight (weighted fair queueing),
 * so a client with a deep queue cannot starve the others.
 *
 * <p>This class is thread-safe. While the volume has no caps, requests pass without taking the lock.
 */
public final class Throttle {
    private static final double NANOS_PER_SECOND = 1e9;
    /** How much unused allowance is saved up, to make up for a timer that fires late. */
    private static final long BURST_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    /** Runs an action after a delay, on another thread. */
    public interface Timer {
        void schedule(Runnable action, long delayNanos);
    }

    /**
     * A request that is held back.
     *
     * @param turn the virtual finish time: the work that the client will have been given once this request is served,
     *     divided by the client's weight. The lowest goes first
     */
    private record Held(Object request, int bytes, Runnable go, Object client, double turn) {}

    private final Timer timer;
    private final LongSupplier clock;
    private final Queue<Held> held = new PriorityQueue<>(Comparator.comparingDouble(Held::turn));
    private final Map<Object, Double> lastTurns = new HashMap<>();
    private double turn;
    private volatile boolean capped;
    private RateLimits limits = RateLimits.NONE;
    // The times at which the IOPS cap and the bandwidth cap allow the next request.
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

    public boolean isCapped() {
        return capped;
    }

    public boolean tryRead(VolumeIo read) {
        if (!capped) {
            return read.volume().tryRead(read);
        }
        if (!isClear() || !read.volume().tryRead(read)) {
            return false;
        }
        charge(bytesOf(read));
        return true;
    }

    private synchronized boolean isClear() {
        return held.isEmpty() && nanosUntilDue() <= 0;
    }

    /** Submits the request to the volume once the caps allow it. One client's requests are submitted in order. */
    public void submit(VolumeIo io, Object client, int weight) {
        if (!capped) {
            io.volume().submit(io);
            return;
        }
        reserve(io, bytesOf(io), client, weight, () -> submitHeld(io));
    }

    /**
     * Charges for a request that the caller will submit itself.
     *
     * @param go runs when the caps allow the request, on any thread and under this throttle's lock
     */
    public synchronized void reserve(Object request, int bytes, Object client, int weight, Runnable go) {
        long cost = Math.max(1, Math.max(nanosFor(1, limits.iops()), nanosFor(bytes, limits.bandwidth())));
        double own = Math.max(turn, lastTurns.getOrDefault(client, turn)) + (double) cost / weight;
        lastTurns.put(client, own);
        held.add(new Held(request, bytes, go, client, own));
        release();
    }

    /** Removes a request from the queue. Returns whether the request was still held back. */
    public synchronized boolean cancel(Object request) {
        return held.removeIf(one -> one.request() == request);
    }

    /** Fails the request if it is still held back, so that an abort need not wait for the caps. */
    public void failIfHeld(VolumeIo io) {
        if (cancel(io)) {
            io.complete(VolumeIo.Status.UNAVAILABLE);
        }
    }

    private void release() {
        while (!held.isEmpty() && nanosUntilDue() <= 0) {
            Held next = held.remove();
            turn = next.turn();
            lastTurns.remove(next.client(), next.turn());
            charge(next.bytes());
            next.go().run();
        }
        if (held.isEmpty()) {
            lastTurns.clear();
            turn = 0;
        }
        if (!held.isEmpty() && !timerSet) {
            timerSet = true;
            RateLimits setUnder = limits;
            timer.schedule(() -> onTimer(setUnder), nanosUntilDue());
        }
    }

    /**
     * Submits a request that was held back, and fails it if that throws. The caller may be the timer or another
     * request's thread, so nobody else would complete this request or those queued behind it.
     */
    private static void submitHeld(VolumeIo io) {
        try {
            io.volume().submit(io);
        } catch (RuntimeException | Error e) {
            LoggerFactory.getLogger(Throttle.class).error("A request failed unexpectedly", e);
            io.complete(VolumeIo.Status.UNAVAILABLE);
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

    private static int bytesOf(VolumeIo io) {
        return switch (io.op()) {
            case READ, WRITE, COMPARE_AND_WRITE, OR -> io.length();
            case DISCARD, FLUSH, FIND_EXTENT -> 0;
        };
    }

    private synchronized void charge(int bytes) {
        long earliest = clock.getAsLong() - BURST_NANOS;
        requestsDue = earliest + Math.max(0, requestsDue - earliest) + nanosFor(1, limits.iops());
        bytesDue = earliest + Math.max(0, bytesDue - earliest) + nanosFor(bytes, limits.bandwidth());
    }

    private static long nanosFor(int amount, long rate) {
        return rate == 0 ? 0 : Math.round(amount * NANOS_PER_SECOND / rate);
    }
}
