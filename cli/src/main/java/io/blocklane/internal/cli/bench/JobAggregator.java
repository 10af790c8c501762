package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/** Runs the workers of one entry of the report, and adds up what they do. */
final class JobAggregator {
    private static final double NANOS_PER_SECOND = 1e9;

    private final class Sum {
        final Histogram total = new Histogram(Meter.SIGNIFICANT_DIGITS);
        final List<Result.Sample> samples = new ArrayList<>();
        long bytes;

        void sample(Operation operation, double second, double interval) {
            Histogram latest = new Histogram(Meter.SIGNIFICANT_DIGITS);
            workers.forEach(worker -> worker.meter.collect(operation, latest));
            total.add(latest);
            long before = bytes;
            bytes = workers.stream()
                    .mapToLong(worker -> worker.meter.bytes(operation))
                    .sum();
            samples.add(new Result.Sample(
                    second,
                    latest.getTotalCount() / interval,
                    (bytes - before) / interval,
                    latest.getValueAtPercentile(50),
                    latest.getValueAtPercentile(99)));
        }
    }

    private final Plan.Entry entry;
    private final List<Worker> workers;
    private final List<CompletableFuture<Worker.Outcome>> outcomes;
    private final Map<Operation, Sum> sums = new EnumMap<>(Operation.class);
    private long lastSample;

    JobAggregator(Plan.Entry entry, PhaseCoordinator crew) {
        this.entry = entry;
        Stream.of(Operation.values()).forEach(operation -> sums.put(operation, new Sum()));
        workers = entry.assignments().stream()
                .map(work -> new Worker(work, crew, entry.group()))
                .toList();
        outcomes = workers.stream()
                .map(worker -> CompletableFuture.supplyAsync(worker::run, task -> new Thread(task, "bench").start()))
                .toList();
    }

    Stream<CompletableFuture<Worker.Outcome>> outcomes() {
        return outcomes.stream();
    }

    double done() {
        return workers.stream().mapToDouble(Worker::done).min().orElseThrow();
    }

    /** @param elapsed in nanoseconds since the workers started */
    void sample(long elapsed) {
        sums.forEach((operation, sum) -> sum.sample(
                operation, elapsed / NANOS_PER_SECOND, Math.max(1, elapsed - lastSample) / NANOS_PER_SECOND));
        lastSample = elapsed;
    }

    Result.Sample latest(Operation operation) {
        List<Result.Sample> samples = requireNonNull(sums.get(operation)).samples;
        return samples.get(samples.size() - 1);
    }

    private List<Double> spread(Function<Meter, PowerOfTwoHistogram> which) {
        return PowerOfTwoHistogram.percentages(
                workers.stream().map(worker -> which.apply(worker.meter)).toList());
    }

    /**
     * Returns the result. Call this after the last sample, which is dropped as too short to plot unless it is the only
     * one.
     */
    Result result() {
        List<Worker.Outcome> all = outcomes().map(CompletableFuture::join).toList();
        Map<Operation, Result.Figures> figures = new EnumMap<>(Operation.class);
        sums.forEach((operation, sum) -> {
            Histogram submission = new Histogram(Meter.DIGITS_OF_PARTS);
            Histogram completion = new Histogram(Meter.DIGITS_OF_PARTS);
            workers.forEach(worker -> worker.meter.collectParts(operation, submission, completion));
            figures.put(
                    operation,
                    new Result.Figures(
                            sum.total,
                            submission,
                            completion,
                            sum.bytes,
                            sum.samples.subList(0, Math.max(1, sum.samples.size() - 1))));
        });
        return new Result(
                entry.assignments().get(0).job(),
                entry.assignments().stream()
                        .map(work -> work.job().describe())
                        .distinct()
                        .collect(Collectors.joining(" and ")),
                entry.group(),
                all.size(),
                all.stream()
                        .map(Worker.Outcome::elapsed)
                        .max(Comparator.naturalOrder())
                        .orElseThrow(),
                figures,
                new Result.Queue(
                        spread(meter -> meter.depths), spread(meter -> meter.submitted), spread(meter -> meter.reaped)),
                all.stream().map(Worker.Outcome::usage).reduce(Usage.NONE, (sum, next) -> sum.plus(1, next)),
                all.stream().mapToLong(Worker.Outcome::zeroReads).sum(),
                all.stream().mapToLong(Worker.Outcome::verifiedBytes).sum(),
                all.stream()
                        .map(Worker.Outcome::failure)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null));
    }
}
