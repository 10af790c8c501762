package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.IoBuffer;
import io.blocklane.client.IoQueue;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One copy of a job: a thread with a queue of its own. */
final class Worker {
    private static final Duration PATIENCE = Duration.ofMillis(100);
    /** A sleep overshoots by about this much, which would count as latency. */
    private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(150);

    /** @param zeroReads how many reads found nothing but zeros at both ends */
    record Outcome(
            Duration elapsed,
            long zeroReads,
            long verifiedBytes,
            @Nullable Exception failure) {}

    /** One place in the queue. */
    private final class Slot {
        final IoBuffer buffer = work.mount().allocate(job.maxSize());
        Load.@Nullable Next request;
        long since;
    }

    final Meter meter;
    private final Plan.Assignment work;
    private final Job job;
    private final AtomicBoolean stop;
    private final @Nullable Verifier verifier;
    private final SplittableRandom noise = new SplittableRandom();
    private final List<Slot> slots;
    private final Deque<Slot> free;
    private volatile double done;
    private long measuredFrom;
    private long elapsedNanos;
    private boolean measuring = true;
    private long zeroReads;

    /** @param stop shared by all workers, and set by one that fails */
    Worker(Plan.Assignment work, AtomicBoolean stop) {
        this.work = work;
        this.stop = stop;
        job = work.job();
        meter = new Meter(job);
        verifier = job.verify() ? new Verifier(work) : null;
        slots = Stream.generate(Slot::new).limit(job.depth()).toList();
        free = new ArrayDeque<>(slots);
    }

    /** From 0 to 1. Any thread may ask. */
    double done() {
        return done;
    }

    /** @param start all workers arrive at it once they have logged in */
    Outcome run(Phaser start) {
        Exception failure = null;
        boolean arrived = false;
        try (IoQueue<Slot> queue =
                job.lane() == null ? work.mount().openQueue() : work.mount().openQueue(job.lane())) {

            arrived = true;
            start.arriveAndAwaitAdvance();
            runLoad(queue);
            if (verifier != null && job.changesData() && job.readBack()) {
                readBack(queue, verifier);
            }
        } catch (IOException | RuntimeException e) {
            failure = e;
            stop.set(true);
        } finally {
            if (!arrived) {
                start.arrive();
            }
            slots.forEach(slot -> slot.buffer.close());
        }
        done = 1;
        return new Outcome(
                Duration.ofNanos(elapsedNanos), zeroReads, verifier == null ? 0 : verifier.checkedBytes(), failure);
    }

    private void runLoad(IoQueue<Slot> queue) throws IOException {
        long now = System.nanoTime();
        Load load = new Load(work, now);
        measuredFrom = now + job.rampTime().toNanos();
        double runtime = job.runtime().isZero()
                ? Double.POSITIVE_INFINITY
                : (double) job.runtime().toNanos();
        double size = job.timeBased()
                ? Double.POSITIVE_INFINITY
                : (double) (job.ioSize() == 0 ? work.length() : job.ioSize());
        long bytes = 0;
        boolean ramping = !job.rampTime().isZero();
        Load.Next next = load.next(now);
        for (; !stop.get() && now - measuredFrom < runtime && bytes < size; now = System.nanoTime()) {
            if (ramping && now - measuredFrom >= 0) {
                ramping = false;
                load.restartSchedule(now);
                next = next.due().isEmpty()
                        ? next
                        : new Load.Next(next.operation(), next.offset(), next.length(), OptionalLong.of(now));
            }
            while (bytes < size && mayStart(next) && next.due().orElse(now) - now <= 0) {
                start(queue, next, next.due().orElse(now));
                bytes += now - measuredFrom < 0 ? 0 : next.length();
                next = load.next(now);
            }
            done = Math.max((now - measuredFrom) / runtime, bytes / size);
            long idle = mayStart(next) ? next.due().orElse(now) - now : PATIENCE.toNanos();
            if (queue.pending() > 0) {
                reap(queue, Duration.ofNanos(idle));
            } else if (idle > SPIN_NANOS) {
                LockSupport.parkNanos(Math.min(idle - SPIN_NANOS, PATIENCE.toNanos()));
            }
        }
        drain(queue);
        if (job.endFsync() && job.changesData()) {
            start(queue, new Load.Next(Operation.SYNC, 0, 0, OptionalLong.empty()), System.nanoTime());
            drain(queue);
        }
        elapsedNanos = Math.max(0, System.nanoTime() - measuredFrom);
    }

    /** Requests that overlap take effect in any order, which a job that verifies cannot allow. */
    private boolean mayStart(Load.Next next) {
        if (free.isEmpty() || verifier == null) {
            return !free.isEmpty();
        }
        for (Slot slot : slots) {
            Load.Next other = slot.request;
            if (other != null
                    && other.offset() < next.offset() + next.length()
                    && next.offset() < other.offset() + other.length()) {
                return false;
            }
        }
        return true;
    }

    private void start(IoQueue<Slot> queue, Load.Next request, long since) {
        Slot slot = free.pop();
        slot.request = request;
        slot.since = since;
        switch (request.operation()) {
            case READ -> {
                slot.buffer.bytes().clear().limit(request.length());
                queue.read(request.offset(), slot.buffer, slot);
            }
            case WRITE -> {
                refresh(request.offset(), slot.buffer.bytes().clear().limit(request.length()));
                queue.write(request.offset(), slot.buffer, slot);
            }
            case TRIM -> queue.discard(request.offset(), request.length(), slot);
            case SYNC -> queue.flush(slot);
        }
    }

    /** All of it, since a target that compresses would find what two writes have in common. */
    private void refresh(long offset, ByteBuffer data) {
        if (verifier != null) {
            verifier.fill(offset, data);
            return;
        }
        for (int at = 0; at < data.limit(); at += Long.BYTES) {
            data.putLong(at, noise.nextLong());
        }
    }

    private void reap(IoQueue<Slot> queue, Duration timeout) throws IOException {
        List<IoQueue.Completion<Slot>> completions = queue.reap(1, timeout);
        long now = System.nanoTime();
        for (IoQueue.Completion<Slot> completion : completions) {
            Slot slot = completion.tag();
            Load.Next request = requireNonNull(slot.request);
            slot.request = null;
            free.push(slot);
            if (completion.failure() != null) {
                throw new IOException("a " + request.operation() + " at offset " + request.offset() + " failed: "
                        + completion.failure().getMessage());
            }
            boolean measured = measuring && slot.since - measuredFrom >= 0;
            if (measured) {
                meter.record(request.operation(), request.length(), now - slot.since);
                elapsedNanos = now - measuredFrom;
            }
            if (request.operation() == Operation.READ) {
                ByteBuffer data = slot.buffer.bytes();
                zeroReads += measured && (data.getLong(0) | data.getLong(data.limit() - Long.BYTES)) == 0 ? 1 : 0;
                if (verifier != null) {
                    verifier.check(request.offset(), data);
                }
            }
        }
    }

    private void drain(IoQueue<Slot> queue) throws IOException {
        while (queue.pending() > 0) {
            reap(queue, PATIENCE);
        }
    }

    /** Outside the figures. */
    private void readBack(IoQueue<Slot> queue, Verifier written) throws IOException {
        measuring = false;
        int unit = job.unit();
        int maxSize = job.maxSize();
        long end = work.start() + work.length();
        for (long offset = work.start(); offset < end && !stop.get(); ) {
            int length = 0;
            while (length < maxSize && offset + length < end && written.isWritten(offset + length)) {
                length += unit;
            }
            while (length > 0 && free.isEmpty()) {
                reap(queue, PATIENCE);
            }
            if (length > 0) {
                start(queue, new Load.Next(Operation.READ, offset, length, OptionalLong.empty()), 0);
            }
            offset += Math.max(length, unit);
        }
        drain(queue);
    }
}
