package io.blocklane.internal.cli.bench;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A histogram with power-of-two buckets, as fio reports queue depths and batch sizes. Only one thread adds to it. */
final class PowerOfTwoHistogram {
    static final List<String> DEPTHS = List.of("1", "2", "4", "8", "16", "32", ">=64");
    static final List<String> BATCHES = List.of("0", "4", "8", "16", "32", "64", ">=64");

    private final long[] counts = new long[DEPTHS.size()];

    /** A depth counts for the power of two at or below it. */
    void addDepth(int depth) {
        counts[Math.min(counts.length - 1, Integer.SIZE - 1 - Integer.numberOfLeadingZeros(depth))]++;
    }

    /** A batch counts for the power of two at or above it, from 4 on. An empty one is not counted. */
    void addBatch(int size) {
        if (size > 0) {
            counts[
                    Math.min(
                            counts.length - 1,
                            Math.max(1, Integer.SIZE - 1 - Integer.numberOfLeadingZeros(size - 1)))]++;
        }
    }

    static List<Double> percentages(List<PowerOfTwoHistogram> all) {
        double total = Math.max(
                1, all.stream().flatMapToLong(one -> LongStream.of(one.counts)).sum());
        return IntStream.range(0, DEPTHS.size())
                .mapToObj(bucket -> Values.PERCENT
                        * all.stream().mapToLong(one -> one.counts[bucket]).sum()
                        / total)
                .toList();
    }
}
