package io.blocklane.internal.cli.bench;

import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A job's reporting options.
 *
 * @param percentiles empty for each format's default percentiles
 * @param logs the file name prefix of each requested log
 * @param logWindow how much time one line of a log averages, or zero for a line for each request
 */
record Reporting(
        boolean byGroup, List<Double> percentiles, Map<Log, String> logs, Duration logWindow, boolean logOffsets) {
    /** As many as fio's terse format has room for. */
    static final int MAX_PERCENTILES = 20;

    private static final List<Double> FIO_PERCENTILES = List.of(
            1.0, 5.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 99.0, 99.5, 99.9, 99.95, 99.99);

    enum Log {
        LAT(JobKey.WRITE_LAT_LOG),
        CLAT(JobKey.WRITE_LAT_LOG),
        SLAT(JobKey.WRITE_LAT_LOG),
        BW(JobKey.WRITE_BW_LOG),
        IOPS(JobKey.WRITE_IOPS_LOG);

        private final JobKey option;

        Log(JobKey option) {
            this.option = option;
        }
    }

    static Reporting parse(JobText text, String jobName) {
        Map<Log, String> logs = new EnumMap<>(Log.class);
        for (Log log : Log.values()) {
            text.text(log.option).ifPresent(prefix -> logs.put(log, prefix.isEmpty() ? jobName : prefix));
        }
        return new Reporting(
                text.get(JobKey.GROUP_REPORTING, "0", Values::flag),
                text.get(JobKey.PERCENTILE_LIST, "", Reporting::percentiles),
                logs,
                Duration.ofMillis(text.get(JobKey.LOG_AVG_MSEC, "0", Values.between(0, Integer.MAX_VALUE))),
                text.get(JobKey.LOG_OFFSET, "0", Values::flag));
    }

    private static List<Double> percentiles(String text) {
        List<Double> ranks = Stream.of(text.split(":", -1))
                .filter(rank -> !rank.isBlank())
                .map(rank -> rank.strip().matches("\\d{1,3}(\\.\\d{1,6})?") ? Double.parseDouble(rank) : 0)
                .sorted()
                .distinct()
                .toList();
        if (ranks.size() > MAX_PERCENTILES || ranks.stream().anyMatch(rank -> rank <= 0 || rank > Values.PERCENT)) {
            throw new IllegalArgumentException(
                    "it takes up to " + MAX_PERCENTILES + " numbers above 0 and up to 100, as in 50:99:99.9");
        }
        return ranks;
    }

    List<Double> percentilesAsFio() {
        return percentiles.isEmpty() ? FIO_PERCENTILES : percentiles;
    }
}
