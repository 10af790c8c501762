package io.blocklane.internal.server.admin;

import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.backup.job.BackupJobs;
import io.blocklane.internal.server.backup.job.BackupOptions;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.Cluster;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.schedule.Scheduler;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volumes;
import java.time.Duration;
import java.time.InstantSource;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The operations behind the API, independent of HTTP. A change blocks until it is durable. */
public final class Administration {
    private final VolumeAdmin volumes;
    private final AccessAdmin access;
    private final DriveOperations drives;
    private final Backups backups;
    private final ScrubSchedule scrubs;
    private final Scheduler scheduler;
    private final ScheduleAdmin schedules;
    private final BackupAdmin backupJobs;
    private final HealthCheck health;
    private final StatusReport status;
    private final WholeCluster wholeCluster;
    private final Metrics metrics;
    private final ClusterAdmin cluster;
    private final Catalog catalog;

    public Administration(
            Catalog catalog,
            Volumes store,
            StoreMonitor monitor,
            Drives serverDrives,
            Exports exports,
            @Nullable Cluster node,
            Supplier<PortalState> portals,
            Adopter adopter,
            Config config,
            InstantSource clock) {
        this.catalog = catalog;
        cluster = new ClusterAdmin(node, adopter);
        Consumer<VolumeEntry> requireDetached = volume -> exports.userOf(volume.id())
                .or(() -> cluster.userElsewhere(volume.id()))
                .ifPresent(user -> {
                    throw CatalogException.conflict("volume '" + volume.name() + "' is attached by " + user
                            + ": detach it, or delete its export, first");
                });
        drives = new DriveOperations(catalog, serverDrives);
        volumes = new VolumeAdmin(catalog, store, serverDrives, cluster, requireDetached);
        access = new AccessAdmin(
                catalog,
                store,
                () -> portals.get().advertised(),
                exports.lanes().all(),
                cluster);
        backups = new Backups(catalog, store, requireDetached);
        BackupJobs jobs = new BackupJobs(
                catalog,
                backups,
                new BackupOptions(
                        config.get(Config.BACKUP_RATE), Duration.ofSeconds(config.get(Config.BACKUP_TIMEOUT))),
                clock);
        backupJobs = new BackupAdmin(catalog, jobs, cluster);
        scheduler = new Scheduler(catalog, store, jobs, clock, cluster::runsSchedules);
        schedules = new ScheduleAdmin(catalog, scheduler, jobs, cluster, clock);
        scrubs = new ScrubSchedule(
                catalog, store, clock, Duration.ofDays(config.get(Config.SCRUB_DAYS)), cluster::hasManagement);
        health = new HealthCheck(
                catalog,
                store,
                monitor,
                cluster::status,
                portals,
                exports.takeovers(),
                () -> DriveProblems.of(drives),
                scrubs::hasFailed);
        status = new StatusReport(exports, health, portals);
        wholeCluster = new WholeCluster(status, store, scrubs.scrubber(), node);
        metrics = new Metrics(exports, health, volumes, drives, cluster, new ProtectionAges(catalog, scrubs, clock));
    }

    public VolumeAdmin volumes() {
        return volumes;
    }

    public AccessAdmin access() {
        return access;
    }

    public Scrubber scrubber() {
        return scrubs.scrubber();
    }

    public ScrubSchedule scrubSchedule() {
        return scrubs;
    }

    public Scheduler scheduler() {
        return scheduler;
    }

    ScheduleAdmin schedules() {
        return schedules;
    }

    BackupAdmin backupJobs() {
        return backupJobs;
    }

    Catalog catalog() {
        return catalog;
    }

    ClusterAdmin cluster() {
        return cluster;
    }

    DriveOperations drives() {
        return drives;
    }

    Backups backups() {
        return backups;
    }

    HealthCheck health() {
        return health;
    }

    StatusReport status() {
        return status;
    }

    WholeCluster wholeCluster() {
        return wholeCluster;
    }

    Metrics metrics() {
        return metrics;
    }
}
