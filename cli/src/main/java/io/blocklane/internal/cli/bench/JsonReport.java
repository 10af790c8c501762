package io.blocklane.internal.cli.bench;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.client.RailStatus;
import io.blocklane.internal.api.Api;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** The results under fio's key names. */
final class JsonReport {
    /** The upper ends of the buckets of latency, in each of fio's three units. */
    private static final List<Integer> BUCKETS = List.of(2, 4, 10, 20, 50, 100, 250, 500, 750, 1000);

    private static final int LONGEST_MILLIS = 2000;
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
        results.forEach(result -> describe(result, results, jobs.addObject()));
        ArrayNode carried = root.putArray("rails");
        rails.forEach(rail -> carried.addObject()
                .put("uri", rail.uri())
                .put("up", rail.isUp())
                .put("bytes", rail.bytes()));
        return root;
    }

    private static void describe(Result result, List<Result> all, ObjectNode job) {
        job.put("jobname", result.job().name())
                .put("groupid", result.group())
                .put(
                        "error",
                        result.failure() == null ? 0 : result.failure() instanceof Verifier.Mismatch ? EILSEQ : EIO)
                .put("eta", 0)
                .put("elapsed", result.elapsed().toSeconds())
                .put("job_runtime", result.elapsed().toMillis())
                .put("verified_bytes", result.verifiedBytes())
                .putPOJO("job options", result.job().asWritten());
        List<Double> ranks = result.job().reporting().percentilesAsFio();
        for (Operation operation : Operation.values()) {
            ObjectNode node = job.putObject(operation.toString())
                    .put("total_ios", result.of(operation).requests());
            describe(result.of(operation).latencies(), ranks, node.putObject("lat_ns"));
            if (operation != Operation.SYNC) {
                describeTransfers(result, operation, all, node);
                describe(result.of(operation).submission(), List.of(), node.putObject("slat_ns"));
                describe(result.of(operation).completion(), ranks, node.putObject("clat_ns"));
            }
        }
        Usage usage = result.usage();
        job.put("usr_cpu", usage.percent(usage.user()))
                .put("sys_cpu", usage.percent(usage.system()))
                .put("ctx", usage.contextSwitches())
                .put("majf", usage.majorFaults())
                .put("minf", usage.minorFaults());
        label(PowerOfTwoHistogram.DEPTHS, result.queue().depths(), job.putObject("iodepth_level"));
        label(PowerOfTwoHistogram.BATCHES, result.queue().submitted(), job.putObject("iodepth_submit"));
        label(PowerOfTwoHistogram.BATCHES, result.queue().reaped(), job.putObject("iodepth_complete"));
        describeBuckets(result, job);
        // These belong to latency_target, which bench lacks. They have the values that fio gives them without it.
        job.put("latency_depth", result.job().queueing().depth())
                .put("latency_target", 0)
                .put("latency_percentile", (double) Values.PERCENT)
                .put("latency_window", 0);
    }

    private static void describeTransfers(Result result, Operation operation, List<Result> all, ObjectNode node) {
        Result.Figures figures = result.of(operation);
        long bytesPerSecond = (long) result.perSecond(figures.bytes());
        double ofGroup = all.stream()
                .filter(other -> other.group() == result.group())
                .mapToDouble(other -> other.perSecond(other.of(operation).bytes()))
                .sum();
        Result.Variation bandwidth = result.variation(operation, sample -> sample.bytesPerSecond() / KIB);
        Result.Variation iops = result.variation(operation, Result.Sample::iops);
        node.put("io_bytes", figures.bytes())
                .put("io_kbytes", figures.bytes() / KIB)
                .put("bw_bytes", bytesPerSecond)
                .put("bw", bytesPerSecond / KIB)
                .put("iops", result.perSecond(figures.requests()))
                .put("runtime", figures.requests() == 0 ? 0 : result.elapsed().toMillis())
                // A request that moves less than it should fails the job.
                .put("short_ios", 0)
                .put("drop_ios", 0)
                .put("bw_min", Math.round(bandwidth.min()))
                .put("bw_max", Math.round(bandwidth.max()))
                .put("bw_agg", ofGroup == 0 ? 0 : Values.PERCENT * result.perSecond(figures.bytes()) / ofGroup)
                .put("bw_mean", bandwidth.mean())
                .put("bw_dev", bandwidth.deviation())
                .put("bw_samples", bandwidth.samples())
                .put("iops_min", Math.round(iops.min()))
                .put("iops_max", Math.round(iops.max()))
                .put("iops_mean", iops.mean())
                .put("iops_stddev", iops.deviation())
                .put("iops_samples", iops.samples());
    }

    private static void describeBuckets(Result result, ObjectNode job) {
        long from = 0;
        for (Map.Entry<String, TimeUnit> unit : List.of(
                Map.entry("latency_ns", TimeUnit.NANOSECONDS),
                Map.entry("latency_us", TimeUnit.MICROSECONDS),
                Map.entry("latency_ms", TimeUnit.MILLISECONDS))) {
            ObjectNode buckets = job.putObject(unit.getKey());
            for (int end : BUCKETS) {
                buckets.put(
                        Integer.toString(end),
                        result.percentBetween(from, unit.getValue().toNanos(end)));
                from = unit.getValue().toNanos(end);
            }
        }
        long longest = TimeUnit.MILLISECONDS.toNanos(LONGEST_MILLIS);
        job.withObjectProperty("latency_ms")
                .put(Integer.toString(LONGEST_MILLIS), result.percentBetween(from, longest))
                .put(">=" + LONGEST_MILLIS, result.percentBetween(longest, Long.MAX_VALUE));
    }

    private static void label(List<String> labels, List<Double> values, ObjectNode node) {
        IntStream.range(0, labels.size()).forEach(i -> node.put(labels.get(i), values.get(i)));
    }

    private static void describe(Histogram latencies, List<Double> ranks, ObjectNode node) {
        node.put("min", latencies.getMinValue())
                .put("max", latencies.getMaxValue())
                .put("mean", latencies.getMean())
                .put("stddev", latencies.getStdDeviation())
                .put("N", latencies.getTotalCount());
        ranks.forEach(rank -> node.withObjectProperty("percentile")
                .put(String.format(Locale.ROOT, "%f", rank), latencies.getValueAtPercentile(rank)));
    }
}
