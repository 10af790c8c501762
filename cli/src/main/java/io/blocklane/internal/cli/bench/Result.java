package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * The figures of one job, or of a group that is reported as one. Latencies are in nanoseconds.
 *
 * @param job the first one
 * @param description that of every job
 */
record Result(
        Job job,
        String description,
        int group,
        int workers,
        Duration elapsed,
        Map<Operation, Figures> figures,
        long zeroReads,
        long verifiedBytes,
        @Nullable Exception failure) {
    private static final double NANOS_PER_SECOND = 1e9;

    record Sample(double second, double iops, double bytesPerSecond, long median, long p99) {}

    record Figures(Histogram latencies, long bytes, List<Sample> samples) {
        long requests() {
            return latencies.getTotalCount();
        }
    }

    Figures of(Operation operation) {
        return requireNonNull(figures.get(operation));
    }

    /** Those that the job did. */
    List<Operation> operations() {
        return Stream.of(Operation.values())
                .filter(operation -> of(operation).requests() > 0)
                .toList();
    }

    double perSecond(long amount) {
        return elapsed.isZero() ? 0 : amount * NANOS_PER_SECOND / elapsed.toNanos();
    }
}
