package io.blocklane.internal.cli.bench;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** The results in version 3 of fio's terse format, a line for each job. It has the figures of the JSON report, in a fixed order. */
final class TerseReport {
    private static final int VERSION = 3;
    private static final int NANOS_PER_MICRO = 1000;

    private TerseReport() {}

    static String of(JsonNode report) {
        StringJoiner lines = new StringJoiner("\n");
        report.path("jobs").forEach(job -> lines.add(String.join(";", fields(report, job))));
        return lines.toString();
    }

    private static List<String> fields(JsonNode report, JsonNode job) {
        List<String> fields = new ArrayList<>(List.of(
                Integer.toString(VERSION),
                report.path("fio version").asText(),
                job.path("jobname").asText().replace(';', '?'),
                job.path("groupid").asText(),
                job.path("error").asText()));
        addTransfers(job.path("read"), fields);
        addTransfers(job.path("write"), fields);
        Stream.of("usr_cpu", "sys_cpu")
                .forEach(key -> fields.add(format("%f%%", job.path(key).asDouble())));
        Stream.of("ctx", "majf", "minf").forEach(key -> fields.add(job.path(key).asText()));
        job.path("iodepth_level").forEach(share -> fields.add(format("%.1f%%", share.asDouble())));
        // The first microsecond bucket includes all the nanosecond buckets.
        double carried = job.path("latency_ns")
                .valueStream()
                .mapToDouble(JsonNode::asDouble)
                .sum();
        for (JsonNode share : Stream.concat(
                        job.path("latency_us").valueStream(),
                        job.path("latency_ms").valueStream())
                .toList()) {
            fields.add(format("%.2f%%", share.asDouble() + carried));
            carried = 0;
        }
        return fields;
    }

    private static void addTransfers(JsonNode figures, List<String> fields) {
        Stream.of("io_kbytes", "bw", "iops", "runtime")
                .forEach(key -> fields.add(Long.toString(figures.path(key).asLong())));
        addLatency(figures.path("slat_ns"), fields);
        addLatency(figures.path("clat_ns"), fields);
        Stream.concat(
                        figures.at("/clat_ns/percentile")
                                .propertyStream()
                                .map(rank ->
                                        rank.getKey() + "%=" + rank.getValue().asLong() / NANOS_PER_MICRO),
                        Stream.generate(() -> "0%=0"))
                .limit(Reporting.MAX_PERCENTILES)
                .forEachOrdered(fields::add);
        addLatency(figures.path("lat_ns"), fields);
        Stream.of("bw_min", "bw_max")
                .forEach(key -> fields.add(figures.path(key).asText()));
        fields.add(format("%f%%", figures.path("bw_agg").asDouble()));
        Stream.of("bw_mean", "bw_dev")
                .forEach(key -> fields.add(format("%f", figures.path(key).asDouble())));
    }

    private static void addLatency(JsonNode nanos, List<String> fields) {
        Stream.of("min", "max")
                .forEach(key -> fields.add(Long.toString(nanos.path(key).asLong() / NANOS_PER_MICRO)));
        Stream.of("mean", "stddev")
                .forEach(key -> fields.add(format("%f", nanos.path(key).asDouble() / NANOS_PER_MICRO)));
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation is not on the class path
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
