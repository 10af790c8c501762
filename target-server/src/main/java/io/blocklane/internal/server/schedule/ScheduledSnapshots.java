package io.blocklane.internal.server.schedule;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.ScheduleChanges;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the schedules' snapshots when they are due, and prunes the old ones. It never waits for a repository. */
public final class ScheduledSnapshots {
    private static final Logger LOG = LoggerFactory.getLogger(ScheduledSnapshots.class);

    private final Catalog catalog;
    private final Volumes store;
    private final InstantSource clock;
    private final Retries retries = new Retries();

    ScheduledSnapshots(Catalog catalog, Volumes store, InstantSource clock) {
        this.catalog = catalog;
        this.store = store;
        this.clock = clock;
    }

    /** Runs the schedules that are due, and returns the time until the next one is. */
    synchronized Duration runDue() {
        Instant earliest = clock.instant().plus(Repeater.LONGEST_SLEEP);
        for (Schedule schedule : catalog.state().schedules().values()) {
            Instant now = clock.instant();
            if (schedule.plan().paused() || retries.mustWait(schedule, now)) {
                continue;
            }
            try {
                Instant next = new Timetable(schedule.plan()).nextRun(schedule.status(), now);
                if (next.isAfter(now)) {
                    earliest = Collections.min(List.of(earliest, next));
                } else {
                    run(schedule);
                }
            } catch (IOException | CatalogException e) {
                retries.noteFailure(schedule, now);
                LOG.warn("Schedule {} has failed: {}", schedule.name(), e.getMessage());
            }
        }
        return Duration.between(clock.instant(), earliest);
    }

    /** Runs a schedule now, unless it has run since it was read. A failure is recorded in the schedule, and thrown. */
    public synchronized void run(Schedule schedule) throws IOException {
        CatalogState state = catalog.state();
        List<String> problems = new ArrayList<>();
        List<VolumeEntry> volumes = choose(schedule, state, problems);
        VolumeChanges.Snapshot snapshots =
                VolumeChanges.Snapshot.automatic(state, volumes, schedule.name(), clock.instant(), schedule.id());
        try {
            if (volumes.isEmpty() && !problems.isEmpty()) {
                throw new IOException(String.join("; ", problems));
            }
            if (catalog.apply(new ScheduleChanges.Run(
                            schedule, snapshots, problems.isEmpty() ? null : String.join("; ", problems)))
                    && !volumes.isEmpty()) {
                LOG.info(
                        "Schedule {} took snapshot {}",
                        schedule.name(),
                        Names.list(List.copyOf(snapshots.wwids().keySet())));
            }
            prune(schedule.name());
        } catch (IOException | CatalogException e) {
            catalog.apply(new ScheduleChanges.FailRun(
                    schedule, snapshots.takenAt(), Names.plain(String.valueOf(e.getMessage()))));
            // The limit on snapshots may be the cause, and a plan that keeps fewer then has to take effect without a
            // new one.
            prune(schedule.name());
            throw e;
        }
    }

    /** A volume that cannot have a snapshot now is left out, so that it does not stop the others. */
    private List<VolumeEntry> choose(Schedule schedule, CatalogState state, List<String> problems) {
        List<VolumeEntry> volumes = new ArrayList<>(schedule.volumesIn(state));
        List<String> missing = schedule.plan().volumes().stream()
                .filter(name ->
                        volumes.stream().noneMatch(volume -> volume.name().equals(name)))
                .toList();
        if (!missing.isEmpty()) {
            problems.add(
                    "there is no volume " + Names.list(missing) + ", so take that out with `blocklane schedule set`");
        }
        leaveOut(
                volumes,
                volume -> !state.isReady(volume)
                        || store.find(volume.id()).filter(Volume::isReady).isEmpty(),
                "is not ready",
                problems);
        leaveOut(
                volumes,
                volume -> state.snapshotsOf(volume.name()).size() >= VolumeChanges.MAX_SNAPSHOTS_OF_ONE,
                "has as many snapshots as a volume can",
                problems);
        return volumes;
    }

    private static void leaveOut(
            List<VolumeEntry> volumes, Predicate<VolumeEntry> isUnfit, String reason, List<String> problems) {
        List<VolumeEntry> unfit = volumes.stream().filter(isUnfit).toList();
        if (volumes.removeAll(unfit)) {
            problems.add(
                    "volume " + Names.list(unfit.stream().map(VolumeEntry::name).toList()) + " " + reason);
        }
    }

    /** Each volume has a change of its own, so that an administrator's commands get in between. */
    void prune(String name) throws IOException {
        CatalogState state = catalog.state();
        Schedule schedule = state.schedule(name);
        for (VolumeEntry volume : schedule.volumesIn(state)) {
            if (!schedule.expiredSnapshotsOf(volume, state).isEmpty()) {
                catalog.apply(new ScheduleChanges.Prune(name, volume.wwid()));
            }
        }
    }
}
