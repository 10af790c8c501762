package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SingleWriterRecorder;

/** One worker's measurements. The worker's thread records them, and one other thread collects them. */
final class Meter {
    static final int SIGNIFICANT_DIGITS = 3;

    /**
     * The precision of the submission and completion latencies, which only fio's formats report. It makes their
     * histograms a tenth of the size.
     */
    static final int DIGITS_OF_PARTS = 2;

    /** The submission and completion histograms are read only after the worker has ended. */
    private record Counter(
            SingleWriterRecorder latencies, Histogram submission, Histogram completion, AtomicLong bytes) {}

    final PowerOfTwoHistogram depths = new PowerOfTwoHistogram();
    final PowerOfTwoHistogram submitted = new PowerOfTwoHistogram();
    final PowerOfTwoHistogram reaped = new PowerOfTwoHistogram();

    private final Map<Operation, Counter> counters = new EnumMap<>(Operation.class);

    Meter(Job job) {
        Stream.concat(job.operations().stream(), Stream.of(Operation.SYNC))
                .forEach(operation -> counters.put(
                        operation,
                        new Counter(
                                new SingleWriterRecorder(SIGNIFICANT_DIGITS),
                                new Histogram(DIGITS_OF_PARTS),
                                new Histogram(DIGITS_OF_PARTS),
                                new AtomicLong())));
    }

    /** @param submitNanos the part of {@code nanos} that it took to hand the request to its queue */
    void record(Operation operation, int bytes, long nanos, long submitNanos) {
        Counter counter = requireNonNull(counters.get(operation));
        counter.latencies().recordValue(nanos);
        counter.submission().recordValue(submitNanos);
        counter.completion().recordValue(nanos - submitNanos);
        counter.bytes().setRelease(counter.bytes().getPlain() + bytes);
    }

    /** Adds the latencies that were recorded since the last call to {@code into}. */
    void collect(Operation operation, Histogram into) {
        Counter counter = counters.get(operation);
        if (counter != null) {
            into.add(counter.latencies().getIntervalHistogram());
        }
    }

    /** Adds the submission and completion latencies. Call this only after the worker has ended. */
    void collectParts(Operation operation, Histogram submission, Histogram completion) {
        Counter counter = counters.get(operation);
        if (counter != null) {
            submission.add(counter.submission());
            completion.add(counter.completion());
        }
    }

    long requests(Operation operation) {
        return requireNonNull(counters.get(operation)).completion().getTotalCount();
    }

    long bytes(Operation operation) {
        Counter counter = counters.get(operation);
        return counter == null ? 0 : counter.bytes().get();
    }
}
