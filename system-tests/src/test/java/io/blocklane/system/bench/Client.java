package io.blocklane.system.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Cli;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;

/** A program that loads a target. */
enum Client {
    /** It only reads. */
    ISCSI_PERF("iscsi-perf") {
        @Override
        Run run(String address, Job job, int seconds, double expectedIops) {
            String output = timed(
                    "iscsi-perf $1 -b $2 -m $3 -t $4 \"$5\"",
                    job.isRandom() ? "-r" : "",
                    job.kib() * SECTORS_PER_KIB,
                    job.depth(),
                    seconds,
                    address);
            double iops = last("iops average (\\d+)", output);
            return new Run(iops, iops * seconds, Double.NaN, Double.NaN, busyShare(output));
        }
    },
    /** It has no random order, so it strides. The pattern is not zeros, which Blocklane would not have to store. */
    QEMU_IMG("qemu-img") {
        @Override
        Run run(String address, Job job, int seconds, double expectedIops) {
            long count = Math.round(expectedIops * seconds) + 1;
            String output = timed(
                    "qemu-img bench -f raw -t none $1 -c $2 -d $3 -s $4k -S $5k -o $6k \"$7\"",
                    job.writes() ? "-w --pattern=165" : "",
                    count,
                    job.depth(),
                    job.kib(),
                    job.kib() * (job.isRandom() ? PRIME_STRIDE : 1),
                    job.kib() * ThreadLocalRandom.current().nextInt(FIRST_OFFSETS),
                    address);
            return new Run(
                    count / last("completed in ([\\d.]+) s", output),
                    (double) count,
                    Double.NaN,
                    Double.NaN,
                    busyShare(output));
        }
    },
    FIO("fio") {
        @Override
        Run run(String address, Job job, int seconds, double expectedIops) {
            return fio(address, job, seconds, "");
        }
    },
    /** {@link #OWN} for a URI. For a file it is fio, with each write synced, as a default volume's is. */
    OWN_OR_SYNCED_FIO("bench; fio") {
        @Override
        Run run(String address, Job job, int seconds, double expectedIops) {
            return address.contains("://")
                    ? OWN.run(address, job, seconds, expectedIops)
                    : fio(address, job, seconds, " --sync=dsync");
        }
    },
    /** In this process, so that it stays warm. */
    OWN("bench") {
        @Override
        Run run(String address, Job job, int seconds, double expectedIops) {
            double before = Target.cpuSecondsOf(ProcessHandle.current());
            JsonNode result = bench(address, job.options() + forSeconds(seconds));
            return Run.of(result, job, (Target.cpuSecondsOf(ProcessHandle.current()) - before) / seconds);
        }
    };

    private static final int SECTORS_PER_KIB = 2;
    private static final int PRIME_STRIDE = 40_507;
    private static final int FIRST_OFFSETS = 512;

    /**
     * Latencies are in microseconds, and NaN where the client does not tell them.
     *
     * @param busy the client's own share of a core
     */
    record Run(double iops, double requests, double p99, double p999, double busy) {
        static Run of(JsonNode result, Job job, double busy) {
            JsonNode figures = result.get(job.writes() ? "write" : "read");
            return new Run(
                    figures.get("iops").asDouble(),
                    figures.get("total_ios").asDouble(),
                    figures.at("/clat_ns/percentile/99.000000").asDouble() / 1e3,
                    figures.at("/clat_ns/percentile/99.900000").asDouble() / 1e3,
                    busy);
        }
    }

    final String program;

    Client(String program) {
        this.program = program;
    }

    /** @param expectedIops for a client that runs for a count, and not for a time */
    abstract Run run(String address, Job job, int seconds, double expectedIops);

    /** The first job's result. Without {@code --force}, so that it spares a disk with a file system. */
    static JsonNode bench(String uri, String options) {
        Shell.Result run = Cli.execute(("bench " + uri + " --output-format=json " + options).split(" ", -1));
        assertThat(run.status()).as(run.output()).isZero();
        return firstJob(run.output());
    }

    /** With random data, all of it. */
    static void fill(String uri) {
        bench(uri, "--rw=write --bs=1m --iodepth=4 --end_fsync=1");
    }

    private static Run fio(String file, Job job, int seconds, String options) {
        JsonNode result = firstJob(Shell.run(
                "fio --name=job --filename=\"$1\" --direct=1 --ioengine=libaio --output-format=json $2",
                file,
                job.options() + forSeconds(seconds) + options));
        return Run.of(
                result,
                job,
                (result.get("usr_cpu").asDouble() + result.get("sys_cpu").asDouble()) / 100);
    }

    private static String forSeconds(int seconds) {
        return " --randrepeat=0 --norandommap --time_based --runtime=" + seconds;
    }

    private static JsonNode firstJob(String output) {
        try {
            return Api.JSON
                    .createParser(output.substring(output.indexOf('{')))
                    .<JsonNode>readValueAsTree()
                    .at("/jobs/0");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String timed(String command, Object... arguments) {
        return Shell.run("TIMEFORMAT='busy %P'; time " + command, arguments);
    }

    private static double busyShare(String timedOutput) {
        return last("busy ([\\d.]+)", timedOutput) / 100;
    }

    private static double last(String number, String output) {
        return Pattern.compile(number)
                .matcher(output)
                .results()
                .map(match -> Double.parseDouble(match.group(1)))
                .reduce((earlier, later) -> later)
                .orElseThrow(() -> new AssertionError("no result in: " + output));
    }
}
