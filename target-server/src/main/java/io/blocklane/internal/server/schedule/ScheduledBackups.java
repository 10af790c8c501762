package io.blocklane.internal.server.schedule;

import io.blocklane.internal.server.backup.job.BackupJobs;
import io.blocklane.internal.server.catalog.BackupMark;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.ScheduleChanges;
import io.blocklane.internal.server.catalog.VolumeEntry;
import java.io.IOException;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Backs up each volume's newest scheduled snapshot, one volume at a time. What is left to do follows from the catalog
 * alone, so the work goes on after a restart, and on another node after a failover. If backups fall behind, the
 * snapshots in between are passed over.
 */
final class ScheduledBackups {
    private static final Logger LOG = LoggerFactory.getLogger(ScheduledBackups.class);

    private record Due(VolumeEntry volume, VolumeEntry snapshot, BackupMark mark) {}

    private final Catalog catalog;
    private final BackupJobs jobs;
    private final ScheduledSnapshots snapshots;
    private final InstantSource clock;
    private final BooleanSupplier isInCharge;
    private final Retries retries = new Retries();

    ScheduledBackups(
            Catalog catalog,
            BackupJobs jobs,
            ScheduledSnapshots snapshots,
            InstantSource clock,
            BooleanSupplier isInCharge) {
        this.catalog = catalog;
        this.jobs = jobs;
        this.snapshots = snapshots;
        this.clock = clock;
        this.isInCharge = isInCharge;
    }

    synchronized void runDue() {
        for (String name : catalog.state().schedules().keySet()) {
            Schedule schedule = catalog.state().schedules().get(name);
            if (schedule == null || retries.mustWait(schedule, clock.instant())) {
                continue;
            }
            try {
                run(schedule);
            } catch (IOException | CatalogException e) {
                retries.noteFailure(schedule, clock.instant());
                LOG.warn("The backups of schedule {} have stopped for now: {}", name, e.getMessage());
            }
        }
    }

    private void run(Schedule schedule) throws IOException {
        BackupTarget target = schedule.plan().backupTo();
        if (target == null || schedule.plan().paused()) {
            return;
        }
        // The snapshots are chosen together, so that the repository gets all volumes as they were at one instant.
        CatalogState state = catalog.state();
        List<Due> due = schedule.volumesIn(state).stream()
                .flatMap(volume -> dueSnapshotOf(volume, schedule, target, state).stream())
                .toList();
        if (due.isEmpty()) {
            return;
        }
        String failure = problemWith(target).orElse(null);
        if (failure == null) {
            failure = backUp(due, schedule, target);
        }
        // A node that has lost the lead, or is stopping, would only report that its job was cut short.
        if (mayGoOn(schedule)) {
            if (failure != null) {
                retries.noteFailure(schedule, clock.instant());
            }
            catalog.apply(new ScheduleChanges.ReportBackups(schedule.name(), failure));
            // The base of the last backup is no longer needed.
            snapshots.prune(schedule.name());
        }
    }

    private boolean mayGoOn(Schedule schedule) {
        return isInCharge.getAsBoolean()
                && catalog.state().schedule(schedule.name()).plan().equals(schedule.plan());
    }

    /** Returns why some of the backups have failed, or null. */
    private @Nullable String backUp(List<Due> due, Schedule schedule, BackupTarget target) throws IOException {
        // A mark keeps retention away from a snapshot while it waits for its turn.
        for (Due one : due) {
            if (one.mark().pending() == BackupMark.NONE && mayGoOn(schedule)) {
                catalog.apply(new BackupMark.Put(
                        one.volume().wwid(),
                        schedule.id(),
                        one.mark().withPending(one.snapshot().serial())));
            }
        }
        SortedMap<String, String> failures = new TreeMap<>();
        for (Due one : due) {
            if (mayGoOn(schedule)
                    && catalog.state().findWwid(one.snapshot().wwid()).isPresent()) {
                jobs.runBackup(one.snapshot(), target, schedule)
                        .ifPresent(failure -> failures.put(one.volume().name(), failure));
            }
        }
        return failures.isEmpty()
                ? null
                : "the backup of " + Names.list(List.copyOf(failures.keySet())) + " has failed: "
                        + failures.get(failures.firstKey());
    }

    /** A repository that does not answer would otherwise hold the other schedules up with a timeout for each volume. */
    private Optional<String> problemWith(BackupTarget target) {
        try {
            jobs.check(target);
            return Optional.empty();
        } catch (IOException | CatalogException e) {
            return Optional.of(Names.plain(String.valueOf(e.getMessage())));
        }
    }

    private static Optional<Due> dueSnapshotOf(
            VolumeEntry volume, Schedule schedule, BackupTarget target, CatalogState state) {
        BackupMark mark = BackupMark.of(volume, schedule.id(), target.url());
        return schedule.snapshotsOf(volume, state).stream()
                .reduce((older, newer) -> newer)
                .filter(newest -> newest.serial() > mark.base() || mark.pending() != BackupMark.NONE)
                .map(newest -> new Due(volume, newest, mark));
    }
}
