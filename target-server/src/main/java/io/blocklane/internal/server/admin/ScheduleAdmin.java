package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.server.backup.job.BackupJobs;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Labels;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Retention;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.ScheduleChanges;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.schedule.Scheduler;
import io.blocklane.internal.server.schedule.Timetable;
import java.io.IOException;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Implements the API's operations on schedules. */
record ScheduleAdmin(Catalog catalog, Scheduler scheduler, BackupJobs jobs, ClusterAdmin cluster, InstantSource clock) {
    private static final Logger LOG = LoggerFactory.getLogger(ScheduleAdmin.class);

    List<BackupApi.ScheduleView> list() {
        CatalogState state = catalog.state();
        return state.schedules().values().stream()
                .map(schedule -> view(state, schedule))
                .toList();
    }

    BackupApi.ScheduleView show(String name) {
        CatalogState state = catalog.state();
        return view(state, state.schedule(name));
    }

    BackupApi.ScheduleView create(BackupApi.NewSchedule request) throws IOException {
        String name = Schedule.checkName(ApiValues.required(request.name(), "name"));
        Schedule.Plan blank = new Schedule.Plan(
                List.of(), Map.of(), 0, null, ZoneId.systemDefault().getId(), Retention.ofLast(0), 0, null, false);
        Schedule schedule =
                new Schedule(Catalog.newId(), name, planOf(request, blank), Schedule.Status.since(clock.millis()));
        return apply(name, new ScheduleChanges.Create(schedule), "Created");
    }

    BackupApi.ScheduleView update(String name, BackupApi.NewSchedule request) throws IOException {
        Schedule schedule = catalog.state().schedule(name);
        return apply(
                schedule.name(),
                new ScheduleChanges.Update(name, schedule.plan(), planOf(request, schedule.plan())),
                "Changed");
    }

    /** A repository that is down must not prevent the snapshots, so it makes the schedule fail and not the request. */
    private BackupApi.ScheduleView apply(String name, CatalogChange change, String done) throws IOException {
        cluster.requireManagement();
        if (catalog.apply(change)) {
            LOG.info("{} schedule {}", done, name);
            Schedule.Plan plan = catalog.state().schedule(name).plan();
            if (plan.backupTo() != null && !plan.paused()) {
                try {
                    jobs.check(plan.backupTo());
                } catch (IOException | CatalogException e) {
                    catalog.apply(new ScheduleChanges.ReportBackups(name, Names.plain(String.valueOf(e.getMessage()))));
                }
            }
        }
        return show(name);
    }

    private Schedule.Plan planOf(BackupApi.NewSchedule request, Schedule.Plan old) {
        if (request.backupTo() != null && request.noBackup()) {
            throw CatalogException.invalid("set either 'backup_to' or 'no_backup'");
        }
        if (request.backupTo() != null
                && request.backupTo().key() == null
                && old.backupTo() != null
                && old.backupTo().key() != null) {
            throw CatalogException.invalid(
                    "the schedule's backups are encrypted: give --key-file too or, to end the encryption, run `blocklane schedule set --clear backup` first");
        }
        boolean retimed = request.everySeconds() != null || request.cron() != null;
        Schedule.Plan plan = new Schedule.Plan(
                request.volumes() == null
                        ? old.volumes()
                        : request.volumes().stream()
                                .map(name -> catalog.state()
                                        .volume(Names.check("volume", String.valueOf(name)))
                                        .name())
                                .distinct()
                                .sorted()
                                .toList(),
                request.labels() == null ? old.labels() : Labels.of(request.labels()),
                retimed ? Objects.requireNonNullElse(request.everySeconds(), 0L) : old.everySeconds(),
                !retimed
                        ? old.cron()
                        : request.cron() == null ? null : request.cron().strip().replaceAll("\\s+", " "),
                Objects.requireNonNullElse(request.timeZone(), old.timeZone()),
                request.keep() == null ? old.keep() : retentionOf(request.keep(), old.keep()),
                Objects.requireNonNullElse(request.keepLocal(), request.noBackup() ? 0 : old.keepLocal()),
                request.backupTo() != null
                        ? BackupAdmin.targetOf(request.backupTo())
                        : request.noBackup() ? null : old.backupTo(),
                Objects.requireNonNullElse(request.paused(), old.paused()));
        Timetable.check(plan);
        return plan;
    }

    private static Retention retentionOf(BackupApi.Keep keep, Retention old) {
        return new Retention(
                Objects.requireNonNullElse(keep.last(), old.last()),
                Objects.requireNonNullElse(keep.hourly(), old.hourly()),
                Objects.requireNonNullElse(keep.daily(), old.daily()),
                Objects.requireNonNullElse(keep.weekly(), old.weekly()),
                Objects.requireNonNullElse(keep.monthly(), old.monthly()));
    }

    BackupApi.ScheduleView run(String name) throws IOException {
        scheduler.runNow(name);
        return show(name);
    }

    void delete(String name) throws IOException {
        catalog.apply(new ScheduleChanges.Delete(name));
        LOG.info("Deleted schedule {}", Names.fold(name));
    }

    private BackupApi.ScheduleView view(CatalogState state, Schedule schedule) {
        Schedule.Plan plan = schedule.plan();
        Schedule.Status status = schedule.status();
        Retention keep = plan.keep();
        BackupTarget target = plan.backupTo();
        return new BackupApi.ScheduleView(
                schedule.name(),
                plan.volumes(),
                plan.labels(),
                schedule.volumesIn(state).stream().map(VolumeEntry::name).toList(),
                plan.cron() == null ? plan.everySeconds() : null,
                plan.cron(),
                plan.timeZone(),
                new BackupApi.Keep(keep.last(), keep.hourly(), keep.daily(), keep.weekly(), keep.monthly()),
                plan.keepLocal(),
                target == null ? null : target.url(),
                target != null && target.key() != null,
                plan.paused(),
                status.lastRun() == 0 ? null : ApiValues.time(Instant.ofEpochMilli(status.lastRun())),
                plan.paused() ? null : ApiValues.time(new Timetable(plan).nextRun(status, clock.instant())),
                status.failures());
    }
}
