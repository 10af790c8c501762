package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;

/**
 * A job's maximum and minimum rates. A rate of 0 is no limit.
 *
 * @param poisson whether requests arrive at random times instead of evenly
 * @param thinkTime the pause after every {@code thinkAfter} requests
 */
record Pacing(
        Map<Operation, Long> iops,
        Map<Operation, Long> bandwidth,
        Map<Operation, Long> minIops,
        Map<Operation, Long> minBandwidth,
        boolean poisson,
        Duration thinkTime,
        int thinkAfter) {
    private static final double NANOS_PER_SECOND = 1e9;

    static Pacing parse(JobText text) {
        return new Pacing(
                rates(text, JobKey.RATE_IOPS),
                rates(text, JobKey.RATE),
                rates(text, JobKey.RATE_IOPS_MIN),
                rates(text, JobKey.RATE_MIN),
                text.get(JobKey.RATE_PROCESS, "linear", process -> switch (process.toLowerCase(Locale.ROOT)) {
                    case "linear" -> false;
                    case "poisson" -> true;
                    default -> throw new IllegalArgumentException("it is linear or poisson");
                }),
                text.get(JobKey.THINKTIME, "0", Values::shortTime),
                text.get(JobKey.THINKTIME_BLOCKS, "1", Values.between(1, Integer.MAX_VALUE)));
    }

    private static Map<Operation, Long> rates(JobText text, JobKey key) {
        return text.get(
                key,
                "0",
                rates -> Values.numbersByOperation(rates, "0", rate -> Values.number(rate, 0, Long.MAX_VALUE)));
    }

    /** How long after a request of this length the next is due, or 0 without a limit. */
    double nanosFor(Operation operation, int length) {
        long requests = requireNonNull(iops.get(operation));
        long bytes = requireNonNull(bandwidth.get(operation));
        return NANOS_PER_SECOND
                * Math.max(requests == 0 ? 0 : 1.0 / requests, bytes == 0 ? 0 : (double) length / bytes);
    }

    boolean isBelowMinimum(Operation operation, double requestsPerSecond, double bytesPerSecond) {
        return requestsPerSecond < requireNonNull(minIops.get(operation))
                || bytesPerSecond < requireNonNull(minBandwidth.get(operation));
    }
}
