package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A standing order to take snapshots of some volumes, to back them up, and to delete the old ones.
 *
 * @param id marks the schedule's snapshots and backups. A later schedule of the same name has another id, and so leaves them alone
 */
public record Schedule(
        @JsonProperty("id") String id,
        @JsonProperty("name") String name,
        @JsonProperty("plan") Plan plan,
        @JsonProperty("status") Status status) {
    /** The rest of a snapshot's name is its time. */
    private static final int MAX_NAME = 40;

    private static final int MAX_NAMED_VOLUMES = 256;
    private static final long MAX_INTERVAL_SECONDS = Duration.ofDays(366).toSeconds();

    /**
     * What an administrator has asked for.
     *
     * @param volumes the volumes that are chosen by name
     * @param labels if there are any, a volume that has all of them is chosen too
     * @param everySeconds 0 if the schedule follows a calendar
     * @param cron the calendar, or null
     * @param keepLocal if not 0, the server keeps only that many snapshots, and {@code keep} applies to the backups alone
     */
    public record Plan(
            @JsonProperty("volumes") List<String> volumes,
            @JsonProperty("labels") Map<String, String> labels,
            @JsonProperty("everySeconds") long everySeconds,
            @JsonProperty("cron") @Nullable String cron,
            @JsonProperty("timeZone") String timeZone,
            @JsonProperty("keep") Retention keep,
            @JsonProperty("keepLocal") int keepLocal,
            @JsonProperty("backupTo") @Nullable BackupTarget backupTo,
            @JsonProperty("paused") boolean paused) {
        void check() {
            if ((volumes.isEmpty() && labels.isEmpty()) || volumes.size() > MAX_NAMED_VOLUMES) {
                throw CatalogException.invalid(
                        "a schedule needs a label, or the names of up to " + MAX_NAMED_VOLUMES + " volumes");
            }
            if (cron == null ? everySeconds < 1 || everySeconds > MAX_INTERVAL_SECONDS : everySeconds != 0) {
                throw CatalogException.invalid(
                        "a schedule needs either an interval, from a second to a year, or a calendar");
            }
            keep.check();
            if (keepLocal != 0) {
                Retention.ofLast(keepLocal).check();
                if (backupTo == null) {
                    throw CatalogException.invalid("--keep-local is for a schedule that makes backups");
                }
            }
        }

        public ZoneId zone() {
            return ZoneId.of(timeZone);
        }

        public boolean covers(VolumeEntry entry) {
            return !entry.isSnapshot()
                    && !entry.deleted()
                    && (volumes.contains(entry.name()) || (!labels.isEmpty() && entry.hasLabels(labels)));
        }

        Plan withVolumes(List<String> next) {
            return new Plan(next, labels, everySeconds, cron, timeZone, keep, keepLocal, backupTo, paused);
        }

        /** The plan as a backup of the catalog has it: without secrets, and paused until an administrator has given them again. */
        Plan forCatalogBackup() {
            return new Plan(
                    volumes,
                    labels,
                    everySeconds,
                    cron,
                    timeZone,
                    keep,
                    keepLocal,
                    backupTo == null ? null : backupTo.withoutSecrets(),
                    true);
        }
    }

    /**
     * How the schedule is doing. Times are in milliseconds since 1970.
     *
     * @param lastRun 0 before the first run
     * @param snapshotFailure why the last run did not take or prune all its snapshots, or null
     * @param backupFailure why the last backups did not all succeed, or null
     */
    public record Status(
            @JsonProperty("createdAt") long createdAt,
            @JsonProperty("lastRun") long lastRun,
            @JsonProperty("snapshotFailure") @Nullable String snapshotFailure,
            @JsonProperty("backupFailure") @Nullable String backupFailure) {
        public static Status since(long createdAt) {
            return new Status(createdAt, 0, null, null);
        }

        public List<String> failures() {
            return Stream.concat(Stream.ofNullable(snapshotFailure), Stream.ofNullable(backupFailure))
                    .toList();
        }

        Status afterRun(long time, @Nullable String failure) {
            return new Status(createdAt, time, failure, backupFailure);
        }

        Status afterBackups(@Nullable String failure) {
            return new Status(createdAt, lastRun, snapshotFailure, failure);
        }
    }

    public static String checkName(String name) {
        return Names.check("schedule", name, MAX_NAME);
    }

    public List<VolumeEntry> volumesIn(CatalogState state) {
        return state.volumes().values().stream().filter(plan::covers).toList();
    }

    /** The snapshots of a volume that this schedule has taken, oldest first. */
    public List<VolumeEntry> snapshotsOf(VolumeEntry volume, CatalogState state) {
        return state.snapshotsOf(volume.name()).stream()
                .filter(snapshot -> id.equals(snapshot.madeBy()) && state.isReady(snapshot))
                .sorted(Comparator.comparingLong(VolumeEntry::serial))
                .toList();
    }

    /** Those of them that retention deletes. It spares the ones that a host or the next backup needs. */
    public List<VolumeEntry> expiredSnapshotsOf(VolumeEntry volume, CatalogState state) {
        Retention local = plan.keepLocal == 0 ? plan.keep : Retention.ofLast(plan.keepLocal);
        return local.expired(snapshotsOf(volume, state), VolumeEntry::takenAt, plan.zone()).stream()
                .filter(snapshot -> !BackupMark.isNeeded(volume, snapshot)
                        && !state.exports().containsKey(snapshot.name()))
                .toList();
    }

    Schedule with(Plan next) {
        return new Schedule(id, name, next, status);
    }

    Schedule with(Status next) {
        return new Schedule(id, name, plan, next);
    }
}
