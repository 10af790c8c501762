package io.blocklane.system.bench;

import java.util.stream.DoubleStream;

/** One figure over several rounds. */
public record Spread(double lowest, double median, double highest) {
    public static Spread of(DoubleStream figures) {
        double[] sorted = figures.sorted().toArray();
        int last = sorted.length - 1;
        return new Spread(sorted[0], (sorted[last / 2] + sorted[(last + 1) / 2]) / 2, sorted[last]);
    }

    public String median(String format) {
        return Double.isNaN(median) ? "-" : format.formatted(median);
    }

    public String range(String format) {
        return format.formatted(lowest) + " to " + format.formatted(highest);
    }
}
