package io.blocklane.internal.cli.bench;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.client.RailStatus;
import io.blocklane.internal.target.admin.Api;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.HdrHistogram.Histogram;

/** The results under fio's key names. */
final class JsonReport {
    private static final List<Double> PERCENTILES = List.of(
            1.0, 5.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 99.0, 99.5, 99.9, 99.95, 99.99);
    private static final int KIB = 1024;
    private static final int EIO = 5;
    private static final int EILSEQ = 84;

    private JsonReport() {}

    static ObjectNode of(List<Result> results, List<RailStatus> rails) {
        Instant now = Instant.now();
        ObjectNode root = Api.JSON
                .createObjectNode()
                .put("fio version", "blocklane")
                .put("timestamp", now.getEpochSecond())
                .put("timestamp_ms", now.toEpochMilli())
                .put("time", now.toString());
        ArrayNode jobs = root.putArray("jobs");
        results.forEach(result -> describe(result, jobs.addObject()));
        ArrayNode carried = root.putArray("rails");
        rails.forEach(rail -> carried.addObject()
                .put("uri", rail.uri())
                .put("up", rail.isUp())
                .put("bytes", rail.bytes()));
        return root;
    }

    private static void describe(Result result, ObjectNode job) {
        job.put("jobname", result.job().name())
                .put("groupid", result.group())
                .put(
                        "error",
                        result.failure() == null ? 0 : result.failure() instanceof Verifier.Mismatch ? EILSEQ : EIO)
                .put("elapsed", result.elapsed().toSeconds())
                .put("job_runtime", result.elapsed().toMillis())
                .put("verified_bytes", result.verifiedBytes())
                .putPOJO("job options", result.job().asWritten());
        for (Operation operation : Operation.values()) {
            Result.Figures figures = result.of(operation);
            ObjectNode node = job.putObject(operation.toString()).put("total_ios", figures.requests());
            describe(figures.latencies(), node.putObject("lat_ns"));
            if (operation != Operation.SYNC) {
                long bytesPerSecond = (long) result.perSecond(figures.bytes());
                node.put("io_bytes", figures.bytes())
                        .put("io_kbytes", figures.bytes() / KIB)
                        .put("bw_bytes", bytesPerSecond)
                        .put("bw", bytesPerSecond / KIB)
                        .put("iops", result.perSecond(figures.requests()))
                        .put(
                                "runtime",
                                figures.requests() == 0 ? 0 : result.elapsed().toMillis());
                describe(figures.latencies(), node.putObject("clat_ns"));
            }
        }
    }

    private static void describe(Histogram latencies, ObjectNode node) {
        ObjectNode percentiles = node.put("min", latencies.getMinValue())
                .put("max", latencies.getMaxValue())
                .put("mean", latencies.getMean())
                .put("stddev", latencies.getStdDeviation())
                .put("N", latencies.getTotalCount())
                .putObject("percentile");
        PERCENTILES.forEach(
                rank -> percentiles.put(String.format(Locale.ROOT, "%f", rank), latencies.getValueAtPercentile(rank)));
    }
}
