package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramIterationValue;
import org.jspecify.annotations.Nullable;

/**
 * The figures of one job, or of a group that is reported as one. Latencies are in nanoseconds.
 *
 * @param job the first job of the group
 * @param description describes every job of the group
 */
record Result(
        Job job,
        String description,
        int group,
        int workers,
        Duration elapsed,
        Map<Operation, Figures> figures,
        Queue queue,
        Usage usage,
        long zeroReads,
        long verifiedBytes,
        @Nullable Exception failure) {
    private static final double NANOS_PER_SECOND = 1e9;

    record Sample(double second, double iops, double bytesPerSecond, long median, long p99) {}

    /** Percentages, in the buckets of {@link PowerOfTwoHistogram}. */
    record Queue(List<Double> depths, List<Double> submitted, List<Double> reaped) {}

    /** How a rate varied from one sample to the next. */
    record Variation(double min, double max, double mean, double deviation, int samples) {}

    /** {@code submission} and {@code completion} are the two parts of each latency. */
    record Figures(Histogram latencies, Histogram submission, Histogram completion, long bytes, List<Sample> samples) {
        long requests() {
            return latencies.getTotalCount();
        }
    }

    Figures of(Operation operation) {
        return requireNonNull(figures.get(operation));
    }

    /** Returns the operations that the job performed at least once. */
    List<Operation> operations() {
        return Stream.of(Operation.values())
                .filter(operation -> of(operation).requests() > 0)
                .toList();
    }

    /**
     * Computes a rate's variation over the sample intervals in which the job ran throughout. If there are none, the
     * whole run counts as one sample.
     */
    Variation variation(Operation operation, ToDoubleFunction<Sample> rate) {
        Figures own = of(operation);
        List<Sample> all = own.samples();
        int[] busy = IntStream.range(0, all.size())
                .filter(i -> all.get(i).iops() > 0)
                .toArray();
        int first = busy.length == 0 || (busy[0] == 0 && job.length().rampTime().isZero()) ? 0 : busy[0] + 1;
        int end = busy.length == 0 ? 0 : busy[busy.length - 1] == all.size() - 1 ? all.size() : busy[busy.length - 1];
        List<Sample> whole = first < end && all.size() > 1
                ? all.subList(first, end)
                : List.of(new Sample(0, perSecond(own.requests()), perSecond(own.bytes()), 0, 0));
        DoubleSummaryStatistics rates = whole.stream().mapToDouble(rate).summaryStatistics();
        double squares = whole.stream()
                .mapToDouble(rate)
                .map(value -> Math.pow(value - rates.getAverage(), 2))
                .sum();
        return new Variation(
                rates.getMin(),
                rates.getMax(),
                rates.getAverage(),
                Math.sqrt(squares / Math.max(1, whole.size() - 1)),
                own.requests() == 0 ? 0 : whole.size());
    }

    /** The percentage of the reads, writes and trims whose completion took from {@code from} up to {@code to} nanoseconds. */
    double percentBetween(long from, long to) {
        long all = Operation.WITH_RANGE.stream()
                .mapToLong(operation -> of(operation).requests())
                .sum();
        long within = 0;
        for (Operation operation : Operation.WITH_RANGE) {
            for (HistogramIterationValue step : of(operation).completion().recordedValues()) {
                within += step.getValueIteratedTo() >= from && step.getValueIteratedTo() < to
                        ? step.getCountAtValueIteratedTo()
                        : 0;
            }
        }
        return (double) Values.PERCENT * within / Math.max(1, all);
    }

    double perSecond(long amount) {
        return elapsed.isZero() ? 0 : amount * NANOS_PER_SECOND / elapsed.toNanos();
    }
}
