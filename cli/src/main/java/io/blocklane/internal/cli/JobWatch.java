package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Follows a backup or a restore that the server runs. Ending the command does not end the job. */
final class JobWatch {
    static final String PATH = "/backup-jobs";
    private static final long POLL_MILLIS = 100;

    @Option(
            names = "--rate",
            paramLabel = "SIZE",
            converter = Converters.Bandwidth.class,
            description =
                    "With a repository: bytes a second (default: the server's backup.rate for a backup, and no limit for a restore).")
    @Nullable
    Long rate;

    @Option(names = "--no-wait", description = "With a repository: leave it running, and see `backup jobs`.")
    boolean noWait;

    void requireUnused() {
        if (rate != null || noWait) {
            throw new IllegalArgumentException(
                    "--rate and --no-wait are for a repository, such as s3://BUCKET/PREFIX or file:///DIRECTORY");
        }
    }

    /** Returns the job once it has finished, or at once with {@code --no-wait}. Throws if it fails. */
    BackupApi.JobView await(AdminClient client, Output output, BackupApi.JobView started)
            throws IOException, InterruptedException {
        BackupApi.JobView job = started;
        try (Progress progress = output.progress()) {
            while (!noWait && job.state() == BackupApi.JobState.RUNNING) {
                progress.moved(job.position(), job.size(), job.movedBytes());
                Thread.sleep(POLL_MILLIS);
                job = client.get(PATH + AdminClient.segment(job.id()), BackupApi.JobView.class);
            }
        }
        if (job.error() != null) {
            throw new IOException(job.error());
        }
        return job;
    }

    static void print(Output output, List<BackupApi.JobView> jobs) throws IOException {
        output.print(jobs, describe(jobs));
    }

    static String describe(List<BackupApi.JobView> jobs) {
        return Output.table(
                jobs,
                List.of("JOB", "KIND", "SNAPSHOT", "REPOSITORY", "DATA", "SENT", "STATE"),
                job -> List.of(
                        job.id(),
                        Names.fold(job.kind().name()),
                        job.volume() + "@" + job.snapshot(),
                        job.url(),
                        Sizes.format(job.movedBytes()),
                        Sizes.format(job.sentBytes()),
                        job.error() == null ? Names.fold(job.state().name()) : "FAILED: " + job.error()));
    }
}
