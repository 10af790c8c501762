package io.blocklane.internal.server.schedule;

import io.blocklane.internal.server.backup.job.BackupJobs;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.volume.Volumes;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.function.BooleanSupplier;

/**
 * Runs the schedules, with one thread for snapshots and one for backups, so that a slow repository delays no snapshot. In a
 * cluster they run on the node that leads the catalog.
 */
public final class Scheduler implements Closeable {
    private final Catalog catalog;
    private final BackupJobs jobs;
    private final BooleanSupplier leads;
    private final ScheduledSnapshots snapshots;
    private final ScheduledBackups backups;
    private final Repeater snapshotThread = new Repeater("schedule-snapshots", this::runDueSnapshots);
    private final Repeater backupThread = new Repeater("schedule-backups", this::runDueBackups);
    private volatile boolean closing;

    /** @param leads whether this is a single server, or the node that leads the catalog */
    public Scheduler(Catalog catalog, Volumes store, BackupJobs jobs, InstantSource clock, BooleanSupplier leads) {
        this.catalog = catalog;
        this.jobs = jobs;
        this.leads = leads;
        snapshots = new ScheduledSnapshots(catalog, store, clock);
        backups = new ScheduledBackups(catalog, jobs, snapshots, clock, this::isInCharge);
    }

    public void start() {
        catalog.onChange(() -> {
            if (!catalog.state().schedules().isEmpty()) {
                snapshotThread.wake();
                backupThread.wake();
            }
        });
        snapshotThread.start();
        backupThread.start();
    }

    private boolean isInCharge() {
        return !closing && leads.getAsBoolean();
    }

    /** Does what is due by the clock, and returns the time until more is. The scheduler's own threads call this too. */
    public Duration runDueSnapshots() {
        if (isInCharge()) {
            return snapshots.runDue();
        }
        // Nothing announces that this node has taken the lead.
        return catalog.state().schedules().isEmpty() ? Repeater.LONGEST_SLEEP : Duration.ofSeconds(1);
    }

    /** Like {@link #runDueSnapshots}. */
    public Duration runDueBackups() {
        if (isInCharge()) {
            backups.runDue();
        }
        return Repeater.LONGEST_SLEEP;
    }

    /** Takes a schedule's snapshots now, whether or not it is due. Their backups follow in the background. */
    public void runNow(String name) throws IOException {
        snapshots.run(catalog.state().schedule(name));
    }

    /** This also ends the jobs that an administrator has started. */
    @Override
    public void close() {
        closing = true;
        snapshotThread.close();
        jobs.close();
        // Once it is no longer in charge, the thread leaves the catalog alone.
        backupThread.abandonAfter(Duration.ofSeconds(5));
    }
}
