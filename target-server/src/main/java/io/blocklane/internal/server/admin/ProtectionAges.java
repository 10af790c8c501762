package io.blocklane.internal.server.admin;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.schedule.Timetable;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** How old each volume's last snapshot and backup are, and how old its schedules would let them get. All figures are in seconds. */
record ProtectionAges(Catalog catalog, ScrubSchedule scrubs, InstantSource clock) {
    private static final double MILLIS_PER_SECOND = 1000;

    private double ageOf(long millis) {
        return Math.max(0, clock.millis() - millis) / MILLIS_PER_SECOND;
    }

    /** By volume, for those that have a snapshot. */
    Map<String, Double> ofSnapshots() {
        return catalog.state().readyVolumes().stream()
                .filter(VolumeEntry::isSnapshot)
                .collect(Collectors.toMap(VolumeEntry::volumeName, snapshot -> ageOf(snapshot.takenAt()), Math::min));
    }

    /** By volume, for those that have a backup in a repository. A backup is as old as its snapshot. */
    Map<String, Double> ofBackups() {
        Map<String, Double> ages = new HashMap<>();
        catalog.state()
                .volumes()
                .forEach((name, volume) ->
                        volume.lastBackup().ifPresent(time -> ages.put(name, ageOf(time.toEpochMilli()))));
        return ages;
    }

    /** By volume, the longest gap between the runs of the most frequent schedule that the filter picks. Paused ones count too. */
    Map<String, Double> intervals(Predicate<Schedule.Plan> filter) {
        CatalogState state = catalog.state();
        Map<String, Double> intervals = new HashMap<>();
        for (Schedule schedule : state.schedules().values()) {
            if (filter.test(schedule.plan())) {
                double seconds = (double) new Timetable(schedule.plan())
                        .longestGap(clock.instant())
                        .toSeconds();
                schedule.volumesIn(state).forEach(volume -> intervals.merge(volume.name(), seconds, Math::min));
            }
        }
        return intervals;
    }

    double ofScrub() {
        return ageOf(scrubs.waitingSince());
    }
}
