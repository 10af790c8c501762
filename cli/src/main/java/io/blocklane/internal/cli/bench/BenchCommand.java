package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.RailStatus;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.common.InitiatorOptions;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.catalog.Names;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code blocklane bench}. */
@Command(
        name = "bench",
        description =
                "Load-test a volume of any iSCSI, iSER, SRP or NVMe target, with fio's flags or job files. Jobs that write destroy its data.",
        customSynopsis = "blocklane bench [URI...] [JOBFILE...] [OPTION...]",
        modelTransformer = BenchCommand.TakeFioFlags.class,
        footerHeading = "%nJob options, as --rw=randread here or as rw=randread in a job file:%n",
        footer = {
            "  name, filename (a URI), lane, numjobs, stonewall, new_group, startdelay,",
            "  wait_for, exitall, exit_what, rw, rwmixread, rwmixwrite, bs, bsrange,",
            "  bssplit, blockalign, iodepth, iodepth_batch_submit, iodepth_batch_complete,",
            "  size, filesize, offset, offset_increment, io_size, number_ios, loops,",
            "  runtime, time_based, ramp_time, rate, rate_iops, rate_min, rate_iops_min,",
            "  rate_process, thinktime, thinktime_blocks, random_distribution, randrepeat,",
            "  randseed, norandommap, sync, fsync, end_fsync, zero_buffers, buffer_pattern,",
            "  buffer_compress_percentage, verify, do_verify, group_reporting,",
            "  percentile_list, write_lat_log, write_bw_log, write_iops_log, log_avg_msec,",
            "  log_offset",
            "With only URIs, it does random 4 KiB reads at depth 32 for 10 s."
        })
public final class BenchCommand implements Callable<Integer> {
    private static final Duration DEADLINE = Duration.ofMinutes(2);
    private static final double NEAR_RATE = 0.9;
    private static final Duration LAST_WORDS = Duration.ofSeconds(5);

    enum Format {
        NORMAL,
        JSON,
        TERSE
    }

    /** Passes fio's flags through as positional arguments. Their order matters, so {@link JobArguments} parses them. */
    static final class TakeFioFlags implements CommandLine.IModelTransformer {
        @Override
        public CommandSpec transform(CommandSpec spec) {
            spec.parser().unmatchedOptionsArePositionalParams(true);
            return spec;
        }
    }

    @Spec
    CommandSpec command;

    @Parameters(hidden = true)
    List<String> arguments = new ArrayList<>();

    @Mixin
    InitiatorOptions initiator;

    @Option(names = "--output-format", paramLabel = "normal|json|terse", description = "The last two are fio's.")
    Format format = Format.NORMAL;

    @Option(names = "--minimal", description = "The same as --output-format=terse.")
    boolean minimal;

    @Option(names = "--readonly", description = "Refuse to run any job that writes or trims.")
    boolean readOnly;

    @Option(names = "--section", paramLabel = "NAME", description = "Run only that job; repeatable.")
    List<String> sections = new ArrayList<>();

    @Option(names = "--output", paramLabel = "FILE", description = "Write the results there.")
    @Nullable
    Path output;

    @Option(names = "--html", paramLabel = "FILE", description = "Also write a report with plots.")
    @Nullable
    Path html;

    @Option(names = "--force", description = "Write even over a file system or a partition table.")
    boolean force;

    private final Set<String> notices = new HashSet<>();

    @Override
    public Integer call() throws IOException {
        Diagnostics remarks = new Diagnostics();
        List<Job> jobs = select(JobArguments.parse(arguments, remarks));
        remarks.notices().forEach(this::notice);
        MountOptions options = initiator.mountOptions(DEADLINE);
        Map<List<String>, Mount> mounts = new LinkedHashMap<>();
        try {
            for (Job job : jobs) {
                if (!mounts.containsKey(job.uris())) {
                    mounts.put(job.uris(), Mount.open(job.uris(), options));
                }
                if (job.changesData() && !force) {
                    refuseIfInUse(job, mounts.get(job.uris()));
                }
            }
            Plan plan = Plan.of(jobs, mounts, this::notice);
            // Detect an unwritable output file now, instead of after a long run.
            write(output, "");
            write(html, "");
            runAndReport(plan, mounts.values());
        } finally {
            for (Mount mount : mounts.values()) {
                mount.close();
            }
        }
        return 0;
    }

    private List<Job> select(List<Job> all) {
        for (String section : sections) {
            if (all.stream().noneMatch(job -> job.name().equals(section))) {
                throw new IllegalArgumentException("--section: there is no job " + Names.quote(section));
            }
        }
        List<Job> jobs = all.stream()
                .filter(job -> sections.isEmpty() || sections.contains(job.name()))
                .toList();
        jobs.stream().filter(job -> readOnly && job.changesData()).findFirst().ifPresent(job -> {
            throw new IllegalArgumentException("job '" + job.name() + "' writes or trims, which --readonly forbids");
        });
        return jobs;
    }

    private static void refuseIfInUse(Job job, Mount mount) throws IOException {
        Optional<String> found = Signatures.find(mount);
        if (found.isPresent()) {
            throw new IOException(job.uris().get(0) + " holds " + found.get() + ", which job '" + job.name()
                    + "' would destroy: add --force if that is meant");
        }
    }

    /** An interrupted run still reports. */
    private void runAndReport(Plan plan, Collection<Mount> mounts) throws IOException {
        Runner runner = new Runner();
        CompletableFuture<Boolean> reported = new CompletableFuture<>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            runner.stop();
            reported.completeOnTimeout(false, LAST_WORDS.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        }));
        try {
            List<Result> results;
            try (Progress progress = new Progress(command.commandLine().getErr())) {
                results = runner.run(plan, progress);
            }
            report(
                    results,
                    mounts.stream().flatMap(mount -> mount.rails().stream()).toList());
        } finally {
            reported.complete(true);
        }
    }

    private void report(List<Result> results, List<RailStatus> rails) throws IOException {
        List<String> failures = results.stream()
                .filter(result -> result.failure() != null)
                .map(result -> "job '" + result.job().name() + "': "
                        + requireNonNull(result.failure()).getMessage())
                .distinct()
                .toList();
        List<String> warnings = results.stream()
                .flatMap(result -> Stream.concat(unwrittenWarning(result).stream(), rateWarnings(result)))
                .distinct()
                .toList();
        String text =
                switch (minimal ? Format.TERSE : format) {
                    case NORMAL -> TextReport.of(results, rails);
                    case JSON ->
                        Api.JSON.writerWithDefaultPrettyPrinter().writeValueAsString(JsonReport.of(results, rails));
                    case TERSE -> TerseReport.of(JsonReport.of(results, rails));
                };
        if (output != null) {
            write(output, text + "\n");
        } else if (failures.isEmpty()
                || results.stream().anyMatch(result -> !result.operations().isEmpty())) {
            command.commandLine().getOut().println(text);
        }
        if (html != null) {
            write(
                    html,
                    HtmlReport.of(
                            results,
                            rails,
                            Stream.concat(failures.stream(), warnings.stream()).toList()));
        }
        warnings.forEach(warning -> command.commandLine().getErr().println("Warning: " + warning));
        if (!failures.isEmpty()) {
            throw new IOException(String.join("; ", failures));
        }
    }

    private static Optional<String> unwrittenWarning(Result result) {
        long percent = Values.PERCENT
                * result.zeroReads()
                / Math.max(1, result.of(Operation.READ).requests());
        return percent == 0
                ? Optional.empty()
                : Optional.of(
                        percent + "% of the reads of job '" + result.job().name()
                                + "' found unwritten blocks, which a thin target answers without its disk. If the volume holds nothing that you need, fill it first with --rw=write --bs=1m");
    }

    private static Stream<String> rateWarnings(Result result) {
        return result.job().operations().stream()
                .filter(operation -> isBehindItsRate(result, operation))
                .map(operation -> "job '" + result.job().name() + "' fell behind its rate_iops or rate for " + operation
                        + "s, so its latencies include the backlog");
    }

    private static boolean isBehindItsRate(Result result, Operation operation) {
        Result.Figures figures = result.of(operation);
        double allowed =
                result.job().pacing().nanosFor(operation, (int) (figures.bytes() / Math.max(1, figures.requests())));
        return allowed > 0
                && figures.requests() * allowed < NEAR_RATE * result.elapsed().toNanos();
    }

    private static void write(@Nullable Path file, String text) throws IOException {
        try {
            if (file != null) {
                Files.writeString(file, text);
            }
        } catch (FileSystemException e) {
            throw new IOException("cannot write " + file + ": check its folder and your rights", e);
        }
    }

    private void notice(String text) {
        if (notices.add(text)) {
            command.commandLine().getErr().println("note: " + text);
        }
    }
}
