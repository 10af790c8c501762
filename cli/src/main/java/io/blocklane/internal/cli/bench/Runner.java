package io.blocklane.internal.cli.bench;

import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.config.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** Runs a plan, phase by phase, and shows how it is going. */
final class Runner {
    private static final long MIN_SAMPLE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    /** After this many samples the interval grows with the elapsed time, which limits their number. */
    private static final int SAMPLES_BEFORE_THINNING = 200;

    private final AtomicBoolean stop = new AtomicBoolean();
    private final AtomicBoolean exitedAll = new AtomicBoolean();

    /** Ends the run early, with the figures so far. Any thread may call this. */
    void stop() {
        stop.set(true);
    }

    List<Result> run(Plan plan, Progress progress) {
        List<Result> results = new ArrayList<>();
        for (Plan.Phase phase : plan.phases()) {
            if (!stop.get() && !exitedAll.get()) {
                results.addAll(run(phase, progress));
            }
        }
        return results;
    }

    private List<Result> run(Plan.Phase phase, Progress progress) {
        PhaseCoordinator crew = new PhaseCoordinator(phase, stop, exitedAll);
        List<JobAggregator> tallies = phase.entries().stream()
                .map(entry -> new JobAggregator(entry, crew))
                .toList();
        CompletableFuture<Boolean> ended = CompletableFuture.allOf(
                        tallies.stream().flatMap(JobAggregator::outcomes).toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> true);
        crew.awaitStart();
        long startedAt = System.nanoTime();
        for (boolean over = false; !over; ) {
            long pause = Math.max(MIN_SAMPLE_NANOS, (System.nanoTime() - startedAt) / SAMPLES_BEFORE_THINNING);
            over = ended.copy()
                    .completeOnTimeout(false, pause, TimeUnit.NANOSECONDS)
                    .join();
            long elapsed = System.nanoTime() - startedAt;
            tallies.forEach(tally -> tally.sample(elapsed));
            if (!over) {
                progress.show(
                        tallies.stream().mapToDouble(JobAggregator::done).min().orElseThrow(),
                        status(tallies, elapsed));
            }
        }
        return tallies.stream().map(JobAggregator::result).toList();
    }

    private static String status(List<JobAggregator> tallies, long elapsed) {
        StringJoiner line = new StringJoiner("  ").add(TimeUnit.NANOSECONDS.toSeconds(elapsed) + " s");
        for (Operation operation : Operation.WITH_RANGE) {
            double iops = tallies.stream()
                    .mapToDouble(tally -> tally.latest(operation).iops())
                    .sum();
            double bytes = tallies.stream()
                    .mapToDouble(tally -> tally.latest(operation).bytesPerSecond())
                    .sum();
            if (iops > 0) {
                line.add(operation + ": " + Math.round(iops) + " IOPS, " + Sizes.format((long) bytes) + "/s");
            }
        }
        return line.toString();
    }
}
