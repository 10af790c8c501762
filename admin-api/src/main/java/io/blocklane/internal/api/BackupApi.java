package io.blocklane.internal.api;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The bodies of the REST API's routes for schedules, and for backups to repositories. */
public final class BackupApi {
    private BackupApi() {}

    /**
     * @param s3 null to use the server's own {@code AWS_*} variables
     * @param key 64 hex digits, or null for a repository that is not encrypted
     */
    public record Repository(
            @Nullable String url, @Nullable S3 s3, @Nullable String key) {
        @Override
        public String toString() {
            return "Repository";
        }
    }

    public record S3(
            @Nullable String endpoint,
            @Nullable String region,
            @Nullable String accessKeyId,
            @Nullable String secretAccessKey,
            @Nullable String sessionToken) {
        @Override
        public String toString() {
            return "S3";
        }
    }

    /**
     * @param volume a volume, or {@code VOLUME@SNAPSHOT}
     * @param rate in bytes a second
     */
    public record NewBackup(
            @Nullable String volume,
            @Nullable Repository repository,
            @Nullable Long rate,
            boolean full) {}

    /** @param from the volume or the snapshot in the repository. By default it is the newest backup of a volume of the same name */
    public record NewRestore(
            @Nullable String volume,
            @Nullable Repository repository,
            @Nullable String from,
            boolean force,
            @Nullable Long rate,
            @Nullable Integer replicas,
            @Nullable String groupWith,
            @Nullable List<String> drives,
            @Nullable Integer copies) {}

    public enum JobKind {
        BACKUP,
        RESTORE
    }

    public enum JobState {
        RUNNING,
        FINISHED,
        FAILED
    }

    /**
     * @param position the offset in the volume that the job has reached
     * @param movedBytes the data that it has moved, before compression
     * @param sentBytes the data that it has uploaded, after compression
     */
    public record JobView(
            String id,
            JobKind kind,
            String volume,
            String snapshot,
            String url,
            JobState state,
            long size,
            long position,
            long movedBytes,
            long sentBytes,
            @Nullable String error) {}

    /** How many snapshots and backups a schedule keeps. In a request, an omitted count keeps its value, which is 0 at first. */
    public record Keep(
            @Nullable Integer last,
            @Nullable Integer hourly,
            @Nullable Integer daily,
            @Nullable Integer weekly,
            @Nullable Integer monthly) {}

    /** In an update, an omitted field keeps its value. An interval replaces a calendar, and the reverse. */
    public record NewSchedule(
            @Nullable String name,
            @Nullable List<String> volumes,
            @Nullable Map<String, String> labels,
            @Nullable Long everySeconds,
            @Nullable String cron,
            @Nullable String timeZone,
            @Nullable Keep keep,
            @Nullable Integer keepLocal,
            @Nullable Repository backupTo,
            boolean noBackup,
            @Nullable Boolean paused) {}

    /**
     * Secrets are never sent back.
     *
     * @param covers the volumes that its names and labels choose now
     * @param nextRun null while it is paused
     */
    public record ScheduleView(
            String name,
            List<String> volumes,
            Map<String, String> labels,
            List<String> covers,
            @Nullable Long everySeconds,
            @Nullable String cron,
            String timeZone,
            Keep keep,
            int keepLocal,
            @Nullable String backupTo,
            boolean encrypted,
            boolean paused,
            @Nullable String lastRun,
            @Nullable String nextRun,
            List<String> failures) {}
}
