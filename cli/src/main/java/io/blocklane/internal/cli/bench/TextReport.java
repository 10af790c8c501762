package io.blocklane.internal.cli.bench;

import io.blocklane.client.RailStatus;
import io.blocklane.internal.server.config.Sizes;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.HdrHistogram.Histogram;

/** Formats the results as human-readable text. */
final class TextReport {
    private static final List<Double> PERCENTILES = List.of(50.0, 90.0, 99.0, 99.9, 99.99);
    private static final double NANOS_PER_MICRO = 1e3;

    private TextReport() {}

    static String of(List<Result> results, List<RailStatus> rails) {
        StringJoiner text = new StringJoiner("\n");
        for (Result result : results) {
            text.add(result.job().name() + ": " + describe(result));
            result.operations().forEach(operation -> text.add(describe(result, operation)));
            if (result.job().verify()) {
                text.add("  verified: " + Sizes.format(result.verifiedBytes()));
            }
        }
        if (rails.size() > 1) {
            rails.forEach(rail -> text.add(rail.uri() + " carried " + Sizes.format(rail.bytes())
                    + rail.fault().map(fault -> ", and is down: " + fault).orElse("")));
        }
        return text.toString();
    }

    static String describe(Result result) {
        return String.format(
                Locale.ROOT,
                "%s%s, %.1f s",
                result.description(),
                result.workers() > 1 ? ", " + result.workers() + " jobs" : "",
                result.elapsed().toMillis() / 1e3);
    }

    private static String describe(Result result, Operation operation) {
        Result.Figures figures = result.of(operation);
        Histogram latencies = figures.latencies();
        List<Double> asked = result.job().reporting().percentiles();
        return String.format(
                Locale.ROOT,
                "  %s: %.0f IOPS%s\n    latency (us): mean %.1f  %s  max %.1f",
                operation,
                result.perSecond(figures.requests()),
                operation == Operation.SYNC
                        ? ""
                        : ", " + Sizes.format((long) result.perSecond(figures.bytes())) + "/s, "
                                + Sizes.format(figures.bytes()) + " in all",
                latencies.getMean() / NANOS_PER_MICRO,
                (asked.isEmpty() ? PERCENTILES : asked)
                        .stream()
                                .map(rank -> String.format(
                                        Locale.ROOT,
                                        "p%s %.1f",
                                        BigDecimal.valueOf(rank)
                                                .stripTrailingZeros()
                                                .toPlainString(),
                                        latencies.getValueAtPercentile(rank) / NANOS_PER_MICRO))
                                .collect(Collectors.joining("  ")),
                latencies.getMaxValue() / NANOS_PER_MICRO);
    }
}
