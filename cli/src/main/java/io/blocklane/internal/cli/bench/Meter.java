package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SingleWriterRecorder;

/** What one worker has done. The worker records, and one other thread collects. */
final class Meter {
    static final int SIGNIFICANT_DIGITS = 3;

    private record Counter(SingleWriterRecorder latencies, AtomicLong bytes) {}

    private final Map<Operation, Counter> counters = new EnumMap<>(Operation.class);

    Meter(Job job) {
        Stream.concat(job.operations().stream(), Stream.of(Operation.SYNC))
                .forEach(operation -> counters.put(
                        operation, new Counter(new SingleWriterRecorder(SIGNIFICANT_DIGITS), new AtomicLong())));
    }

    void record(Operation operation, int bytes, long nanos) {
        Counter counter = requireNonNull(counters.get(operation));
        counter.latencies().recordValue(nanos);
        counter.bytes().setRelease(counter.bytes().getPlain() + bytes);
    }

    /** Adds the latencies since the last call. */
    void collect(Operation operation, Histogram into) {
        Counter counter = counters.get(operation);
        if (counter != null) {
            into.add(counter.latencies().getIntervalHistogram());
        }
    }

    long bytes(Operation operation) {
        Counter counter = counters.get(operation);
        return counter == null ? 0 : counter.bytes().get();
    }
}
