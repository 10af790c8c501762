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
import java.util.concurrent.TimeUnit;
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
            Usage usage,
            @Nullable Exception failure) {}

    /** One slot of the queue depth, with its buffer and its current request. */
    private final class Slot {
        final IoBuffer buffer = work.mount().allocate(job.maxSize());
        Load.@Nullable Next request;
        long since;
        long submitNanos;
        /** Whether the slot's write has completed, and is waiting for the flush that {@code sync} requires. */
        boolean flushing;
    }

    final Meter meter;
    private final Plan.Assignment work;
    private final Job job;
    private final PhaseCoordinator crew;
    private final int group;
    private final @Nullable Verifier verifier;
    private final SplittableRandom noise = new SplittableRandom();
    private final List<Slot> slots;
    private final Deque<Slot> free;
    private volatile double done;
    private long measuredFrom;
    private long elapsedNanos;
    private boolean measuring = true;
    private long zeroReads;
    private Usage usage = Usage.NONE;
    private @Nullable IoLogs logs;

    Worker(Plan.Assignment work, PhaseCoordinator crew, int group) {
        this.work = work;
        this.crew = crew;
        this.group = group;
        job = work.job();
        meter = new Meter(job);
        verifier = job.verify() ? new Verifier(work) : null;
        slots = Stream.generate(Slot::new).limit(job.queueing().depth()).toList();
        free = new ArrayDeque<>(slots);
    }

    /** Returns the completed fraction, from 0 to 1. Any thread may call this. */
    double done() {
        return done;
    }

    Outcome run() {
        Exception failure = null;
        // A worker that starts late also logs in late, because an unpolled queue does not answer the target's pings.
        boolean arrived = job.sequencing().startsLate();
        if (arrived) {
            crew.awaitStart();
            crew.awaitTurn(job.sequencing(), group);
        }
        try (IoLogs files = new IoLogs(work);
                IoQueue<Slot> queue = job.lane() == null
                        ? work.mount().openQueue()
                        : work.mount().openQueue(job.lane())) {
            logs = files;
            if (!arrived) {
                arrived = true;
                crew.awaitStart();
            }
            Usage before = Usage.ofThisThread();
            runLoad(queue);
            usage = Usage.ofThisThread().plus(-1, before);
            requireMinimumRates();
            if (verifier != null && job.changesData() && job.readBack()) {
                readBack(queue, verifier);
            }
        } catch (IOException | RuntimeException e) {
            failure = e;
            crew.abort();
        } finally {
            if (!arrived) {
                crew.skipStart();
            }
            crew.finished(job, group);
            slots.forEach(slot -> slot.buffer.close());
        }
        done = 1;
        return new Outcome(
                Duration.ofNanos(elapsedNanos),
                zeroReads,
                verifier == null ? 0 : verifier.checkedBytes(),
                usage,
                failure);
    }

    private void runLoad(IoQueue<Slot> queue) throws IOException {
        long now = System.nanoTime();
        Load load = new Load(work, now);
        measuredFrom = now + job.length().rampTime().toNanos();
        Budget budget = new Budget(job.length(), work.length());
        boolean ramping = !job.length().rampTime().isZero();
        int untilPause = untilPause();
        Load.Next next = load.next(now);
        for (; !crew.stops(group) && budget.used(now - measuredFrom) < 1; now = System.nanoTime()) {
            if (ramping && now - measuredFrom >= 0) {
                ramping = false;
                load.restartSchedule(now);
                next = next.due().isEmpty()
                        ? next
                        : new Load.Next(next.operation(), next.offset(), next.length(), OptionalLong.of(now));
            }
            int batch = 0;
            while (untilPause != 0
                    && budget.used(0) < 1
                    && mayStart(next)
                    && next.due().orElse(now) - now <= 0) {
                start(queue, next, next.due().orElse(now));
                if (now - measuredFrom >= 0) {
                    budget.spend(next);
                }
                untilPause -= untilPause > 0 ? 1 : 0;
                if (++batch == job.queueing().submitBatch()) {
                    queue.submit();
                    meter.submitted.addBatch(batch);
                    batch = 0;
                }
                next = load.next(now);
            }
            meter.submitted.addBatch(batch);
            done = budget.used(now - measuredFrom);
            if (untilPause == 0) {
                drain(queue);
                crew.pause(job.pacing().thinkTime(), group);
                untilPause = untilPause();
            } else {
                await(queue, mayStart(next) ? next.due().orElse(now) - now : PATIENCE.toNanos());
            }
        }
        drain(queue);
        if (job.endFsync() && job.changesData()) {
            start(queue, new Load.Next(Operation.SYNC, 0, 0, OptionalLong.empty()), System.nanoTime());
            drain(queue);
        }
        elapsedNanos = Math.max(0, System.nanoTime() - measuredFrom);
    }

    /** How many requests there are between two pauses, or -1 for a job that makes none. */
    private int untilPause() {
        return job.pacing().thinkTime().isZero() ? -1 : job.pacing().thinkAfter();
    }

    private void await(IoQueue<Slot> queue, long idleNanos) throws IOException {
        if (queue.pending() > 0) {
            reap(queue, Duration.ofNanos(idleNanos));
        } else if (idleNanos > SPIN_NANOS) {
            LockSupport.parkNanos(Math.min(idleNanos - SPIN_NANOS, PATIENCE.toNanos()));
        }
    }

    private void requireMinimumRates() throws IOException {
        double seconds = (double) elapsedNanos / TimeUnit.SECONDS.toNanos(1);
        for (Operation operation : job.operations()) {
            if (!crew.stops(group)
                    && job.pacing()
                            .isBelowMinimum(
                                    operation, meter.requests(operation) / seconds, meter.bytes(operation) / seconds)) {
                throw new IOException("its " + operation + "s stayed below rate_min or rate_iops_min");
            }
        }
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
        ByteBuffer data = slot.buffer.bytes().clear().limit(request.length());
        if (request.operation() == Operation.WRITE && verifier != null) {
            verifier.fill(request.offset(), data);
        } else if (request.operation() == Operation.WRITE) {
            job.payload().fill(data, noise);
        }
        long before = System.nanoTime();
        switch (request.operation()) {
            case READ -> queue.read(request.offset(), slot.buffer, slot);
            case WRITE -> queue.write(request.offset(), slot.buffer, slot);
            case TRIM -> queue.discard(request.offset(), request.length(), slot);
            case SYNC -> queue.flush(slot);
        }
        slot.submitNanos = System.nanoTime() - before;
        if (measuring) {
            meter.depths.addDepth(slots.size() - free.size());
        }
    }

    private void reap(IoQueue<Slot> queue, Duration timeout) throws IOException {
        List<IoQueue.Completion<Slot>> completions =
                queue.reap(Math.min(job.queueing().completeBatch(), queue.pending()), timeout);
        long now = System.nanoTime();
        meter.reaped.addBatch(measuring ? completions.size() : 0);
        for (IoQueue.Completion<Slot> completion : completions) {
            Slot slot = completion.tag();
            Load.Next request = requireNonNull(slot.request);
            if (completion.failure() != null) {
                throw new IOException("a " + request.operation() + " at offset " + request.offset() + " failed: "
                        + completion.failure().getMessage());
            }
            slot.flushing = job.sync() && request.operation() == Operation.WRITE && !slot.flushing;
            if (slot.flushing) {
                queue.flush(slot);
                continue;
            }
            slot.request = null;
            free.push(slot);
            boolean measured = measuring && slot.since - measuredFrom >= 0;
            if (measured) {
                elapsedNanos = now - measuredFrom;
                meter.record(request.operation(), request.length(), now - slot.since, slot.submitNanos);
                requireNonNull(logs).record(request, elapsedNanos, now - slot.since, slot.submitNanos);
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

    /** Reads back and verifies what the job wrote. These reads are not included in the figures. */
    private void readBack(IoQueue<Slot> queue, Verifier written) throws IOException {
        measuring = false;
        int unit = job.unit();
        int maxSize = job.maxSize();
        long end = work.start() + work.length();
        for (long offset = work.start(); offset < end && !crew.isAborted(); ) {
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
