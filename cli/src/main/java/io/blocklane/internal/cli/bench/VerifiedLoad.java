package io.blocklane.internal.cli.bench;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A fixed load of mixed reads and writes that checks every byte, for other commands to run. It destroys the volume's data. */
public final class VerifiedLoad {
    private static final double NANOS_PER_MICRO = 1e3;

    private VerifiedLoad() {}

    /**
     * Runs the load, and returns its figures as one line. The mix of sizes exercises both immediate data and data that
     * the target fetches.
     */
    public static String run(String uri, MountOptions options, Duration time) throws IOException {
        List<Job> jobs = JobArguments.parse(
                List.of(
                        uri,
                        "--rw=randrw",
                        "--bssplit=4k/60:64k/30:512k/10",
                        "--iodepth=32",
                        "--size=16m",
                        "--verify=crc32c",
                        "--time_based",
                        "--runtime=" + time.toSeconds()),
                new Diagnostics());
        try (Mount mount = Mount.open(uri, options);
                Progress silent = new Progress(new PrintWriter(Writer.nullWriter()))) {
            Result result = new Runner()
                    .run(Plan.of(jobs, Map.of(List.of(uri), mount), notice -> {}), silent)
                    .get(0);
            if (result.failure() != null) {
                throw new IOException(result.failure().getMessage(), result.failure());
            }
            return Sizes.format(result.verifiedBytes()) + " verified; " + describe(result, Operation.READ) + "; "
                    + describe(result, Operation.WRITE);
        }
    }

    private static String describe(Result result, Operation operation) {
        Result.Figures figures = result.of(operation);
        return String.format(
                Locale.ROOT,
                "%ss %s/s, p99 %.0f us, max %.0f us",
                operation,
                Sizes.format((long) result.perSecond(figures.bytes())),
                figures.latencies().getValueAtPercentile(99) / NANOS_PER_MICRO,
                figures.latencies().getMaxValue() / NANOS_PER_MICRO);
    }
}
