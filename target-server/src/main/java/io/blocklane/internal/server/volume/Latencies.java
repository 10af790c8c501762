package io.blocklane.internal.server.volume;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A histogram of durations. Any thread records, without a lock or an allocation. */
public final class Latencies {
    private static final long[] BOUNDS_NANOS = LongStream.of(
                    10,
                    25,
                    50,
                    100,
                    250,
                    500,
                    1_000,
                    2_500,
                    5_000,
                    10_000,
                    25_000,
                    50_000,
                    100_000,
                    250_000,
                    1_000_000,
                    10_000_000)
            .map(TimeUnit.MICROSECONDS::toNanos)
            .toArray();
    private static final double NANOS_PER_SECOND = 1e9;

    private final LongAdder[] buckets =
            Stream.generate(LongAdder::new).limit(BOUNDS_NANOS.length + 1L).toArray(LongAdder[]::new);
    private final LongAdder total = new LongAdder();

    public void record(long nanos) {
        int bucket = 0;
        while (bucket < BOUNDS_NANOS.length && nanos > BOUNDS_NANOS[bucket]) {
            bucket++;
        }
        buckets[bucket].increment();
        total.add(nanos);
    }

    public Sample sample() {
        return new Sample(Stream.of(buckets).map(LongAdder::sum).toList(), total.sum());
    }

    /** Returns the bucket's upper bound in seconds, which is infinite for the last bucket. */
    public static double upperBound(int bucket) {
        return bucket < BOUNDS_NANOS.length ? BOUNDS_NANOS[bucket] / NANOS_PER_SECOND : Double.POSITIVE_INFINITY;
    }

    public record Sample(List<Long> buckets, long nanos) {
        public static final Sample EMPTY = new Latencies().sample();

        public long count() {
            return buckets.stream().mapToLong(Long::longValue).sum();
        }

        public double seconds() {
            return nanos / NANOS_PER_SECOND;
        }

        /** Adds another sample or, with a factor of -1, takes an earlier one away. */
        public Sample plus(int factor, Sample other) {
            return new Sample(
                    IntStream.range(0, buckets.size())
                            .mapToObj(i -> buckets.get(i) + factor * other.buckets.get(i))
                            .toList(),
                    nanos + factor * other.nanos);
        }

        /** Returns the quantile in seconds, interpolated within its bucket as Prometheus does. */
        public double quantile(double share) {
            double rank = share * count();
            double lower = 0;
            for (int bucket = 0; bucket < BOUNDS_NANOS.length && rank > 0; bucket++) {
                if (rank <= buckets.get(bucket)) {
                    return lower + (upperBound(bucket) - lower) * rank / buckets.get(bucket);
                }
                rank -= buckets.get(bucket);
                lower = upperBound(bucket);
            }
            return lower;
        }
    }
}
