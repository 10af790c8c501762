package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Coordinates the worker threads of one phase: their common start, {@code wait_for}, and early stops. */
final class PhaseCoordinator {
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    private final Phaser start;
    private final AtomicBoolean aborted;
    private final AtomicBoolean exitedAll;
    private final Map<String, AtomicInteger> unfinishedByName = new HashMap<>();
    private final Set<Integer> exitedGroups = ConcurrentHashMap.newKeySet();
    private volatile boolean exitedPhase;

    /**
     * @param aborted set by a failure or an interrupt. Like {@code exitedAll}, it is shared by all phases
     */
    PhaseCoordinator(Plan.Phase phase, AtomicBoolean aborted, AtomicBoolean exitedAll) {
        this.aborted = aborted;
        this.exitedAll = exitedAll;
        start = new Phaser(phase.assignments().size() + 1);
        phase.assignments()
                .forEach(work -> unfinishedByName
                        .computeIfAbsent(work.job().name(), name -> new AtomicInteger())
                        .incrementAndGet());
    }

    /** Every worker and the runner call this or {@link #skipStart}, once. */
    void awaitStart() {
        start.arriveAndAwaitAdvance();
    }

    void skipStart() {
        start.arrive();
    }

    /** Returns once the {@code wait_for} job has finished and the start delay is over, or the group is stopped. */
    void awaitTurn(Sequencing sequencing, int group) {
        AtomicInteger awaited = sequencing.waitFor() == null ? null : unfinishedByName.get(sequencing.waitFor());
        long began = System.nanoTime();
        while (!stops(group)
                && ((awaited != null && awaited.get() > 0)
                        || System.nanoTime() - began < sequencing.startDelay().toNanos())) {
            LockSupport.parkNanos(POLL_NANOS);
        }
    }

    void pause(Duration time, int group) {
        long end = System.nanoTime() + time.toNanos();
        while (!stops(group) && end - System.nanoTime() > 0) {
            LockSupport.parkNanos(Math.min(POLL_NANOS, end - System.nanoTime()));
        }
    }

    boolean stops(int group) {
        return aborted.get() || exitedPhase || (!exitedGroups.isEmpty() && exitedGroups.contains(group));
    }

    boolean isAborted() {
        return aborted.get();
    }

    void abort() {
        aborted.set(true);
    }

    void finished(Job job, int group) {
        switch (stops(group) ? Sequencing.Reach.NOBODY : job.sequencing().ends()) {
            case NOBODY -> {}
            case GROUP -> exitedGroups.add(group);
            case STONEWALL -> exitedPhase = true;
            case ALL -> {
                exitedPhase = true;
                exitedAll.set(true);
            }
        }
        requireNonNull(unfinishedByName.get(job.name())).decrementAndGet();
    }
}
