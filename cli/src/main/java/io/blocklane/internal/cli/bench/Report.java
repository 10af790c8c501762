package io.blocklane.internal.cli.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.internal.target.admin.Api;
import io.blocklane.internal.target.config.Sizes;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.HdrHistogram.Histogram;

/** The result of a run. Latencies are in nanoseconds. */
record Report(Workload workload, Duration elapsed, Histogram reads, Histogram writes) {
    private static final List<String> PERCENTILES = List.of("50", "90", "99", "99.9", "99.99");
    private static final double NANOS_PER_MICRO = 1e3;
    private static final double NANOS_PER_SECOND = 1e9;
    private static final int KIB = 1024;

    String text() {
        return String.format(
                        Locale.ROOT,
                        "%s, %s requests, depth %d, %.1f s",
                        workload.mode().name().toLowerCase(Locale.ROOT),
                        Sizes.format(workload.blockSize()),
                        workload.depth(),
                        elapsed.toNanos() / NANOS_PER_SECOND)
                + text("read", reads)
                + text("write", writes);
    }

    private String text(String direction, Histogram latencies) {
        if (latencies.getTotalCount() == 0) {
            return "";
        }
        String percentiles = PERCENTILES.stream()
                .map(rank -> String.format(
                        Locale.ROOT,
                        "p%s %.1f",
                        rank,
                        latencies.getValueAtPercentile(Double.parseDouble(rank)) / NANOS_PER_MICRO))
                .collect(Collectors.joining("  "));
        return String.format(
                Locale.ROOT,
                "\n  %s: %.0f IOPS, %s/s\n    latency (us): mean %.1f  %s  max %.1f",
                direction,
                iops(latencies),
                Sizes.format((long) (iops(latencies) * workload.blockSize())),
                latencies.getMean() / NANOS_PER_MICRO,
                percentiles,
                latencies.getMaxValue() / NANOS_PER_MICRO);
    }

    String json(String uri) throws IOException {
        ObjectNode root = Api.JSON.createObjectNode();
        ObjectNode job = root.putArray("jobs").addObject().put("jobname", uri).put("error", 0);
        json(job.putObject("read"), reads);
        json(job.putObject("write"), writes);
        return root.toPrettyString();
    }

    private void json(ObjectNode direction, Histogram latencies) {
        long bytesPerSecond = (long) (iops(latencies) * workload.blockSize());
        ObjectNode completion = direction
                .put("io_bytes", latencies.getTotalCount() * workload.blockSize())
                .put("total_ios", latencies.getTotalCount())
                .put("runtime", elapsed.toMillis())
                .put("iops", iops(latencies))
                .put("bw_bytes", bytesPerSecond)
                .put("bw", bytesPerSecond / KIB)
                .putObject("clat_ns")
                .put("min", latencies.getMinValue())
                .put("max", latencies.getMaxValue())
                .put("mean", latencies.getMean())
                .put("stddev", latencies.getStdDeviation());
        ObjectNode percentiles = completion.putObject("percentile");
        PERCENTILES.stream()
                .map(Double::parseDouble)
                .forEach(rank ->
                        percentiles.put(String.format(Locale.ROOT, "%f", rank), latencies.getValueAtPercentile(rank)));
    }

    private double iops(Histogram latencies) {
        return latencies.getTotalCount() * NANOS_PER_SECOND / elapsed.toNanos();
    }
}
