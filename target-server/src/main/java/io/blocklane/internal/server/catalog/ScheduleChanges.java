package io.blocklane.internal.server.catalog;

import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The changes to schedules, and the changes that schedules make. */
public final class ScheduleChanges {
    private static final int MAX_SCHEDULES = 256;

    private ScheduleChanges() {}

    private static CatalogState edit(CatalogState state, String name, UnaryOperator<Schedule> edit) {
        Schedule schedule = state.schedule(name);
        return state.withSchedule(schedule.name(), edit.apply(schedule));
    }

    private static @Nullable String urlOf(Schedule.Plan plan) {
        return plan.backupTo() == null ? null : plan.backupTo().url();
    }

    /** Releases the snapshots that the schedule's next backups would have built on. */
    private static CatalogState withoutMarksOf(Schedule schedule, CatalogState state) {
        SortedMap<String, VolumeEntry> volumes = new TreeMap<>(state.volumes());
        volumes.replaceAll((name, entry) -> {
            Map<String, BackupMark> marks = new TreeMap<>(entry.backups());
            return marks.remove(schedule.id()) == null ? entry : entry.withBackups(marks);
        });
        return state.withVolumes(volumes);
    }

    /** Creating a schedule that exists with the same plan changes nothing. */
    public record Create(Schedule schedule) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            schedule.plan().check();
            Schedule existing = state.schedules().get(Schedule.checkName(schedule.name()));
            if (existing != null && !existing.plan().equals(schedule.plan())) {
                throw CatalogException.conflict("schedule '" + existing.name()
                        + "' already exists, with other settings: see `blocklane schedule set`");
            }
            if (existing == null && state.schedules().size() >= MAX_SCHEDULES) {
                throw CatalogException.conflict("a server holds at most " + MAX_SCHEDULES + " schedules");
            }
            return existing == null ? state.withSchedule(schedule.name(), schedule) : state;
        }
    }

    /** The failures of the old plan are forgotten. Those that still apply come back with the next attempt. */
    public record Update(String name, Schedule.Plan before, Schedule.Plan after) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            after.check();
            boolean sameRepository = Objects.equals(urlOf(before), urlOf(after));
            return edit(sameRepository ? state : withoutMarksOf(state.schedule(name), state), name, schedule -> {
                if (!schedule.plan().equals(before)) {
                    throw CatalogException.conflict("the schedule has changed meanwhile: try again");
                }
                Schedule.Status status = schedule.status();
                return after.equals(before)
                        ? schedule
                        : schedule.with(after)
                                .with(status.afterRun(status.lastRun(), null).afterBackups(null));
            });
        }
    }

    /** The schedule's snapshots and backups stay. */
    public record Delete(String name) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.withSchedule(state.schedule(name).name(), null);
        }
    }

    /**
     * Takes a schedule's snapshots and records the run in one change. It does nothing if another run has been recorded
     * since the schedule was read, so each run happens once however many nodes attempt it.
     *
     * @param failure why some volumes are left out, or null
     */
    public record Run(
            Schedule seen,
            VolumeChanges.Snapshot snapshots,
            @Nullable String failure) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            Schedule now = state.schedule(seen.name());
            return !now.id().equals(seen.id())
                            || now.status().lastRun() != seen.status().lastRun()
                    ? state
                    : snapshots
                            .applyTo(state)
                            .withSchedule(now.name(), now.with(now.status().afterRun(snapshots.takenAt(), failure)));
        }
    }

    /** Records why a run has failed. A run that has left no snapshot is taken back, so that it is due again. */
    public record FailRun(Schedule seen, long takenAt, String failure) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            boolean leftNothing = state.volumes().values().stream()
                    .noneMatch(entry -> seen.id().equals(entry.madeBy()) && entry.takenAt() == takenAt);
            return edit(state, seen.name(), schedule -> {
                long lastRun = schedule.status().lastRun();
                return schedule.with(schedule.status()
                        .afterRun(
                                lastRun == takenAt && leftNothing
                                        ? seen.status().lastRun()
                                        : lastRun,
                                failure));
            });
        }
    }

    /** @param failure null after a success */
    public record ReportBackups(String name, @Nullable String failure) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return edit(state, name, schedule -> schedule.with(schedule.status().afterBackups(failure)));
        }
    }

    /**
     * Deletes a volume's expired snapshots. They are chosen within the change, so a backup cannot come to need one in between.
     *
     * @param wwid the volume's
     */
    public record Prune(String name, String wwid) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return VolumeChanges.deleteAll(
                    state, state.schedule(name).expiredSnapshotsOf(state.requireWwid(wwid), state));
        }
    }
}
