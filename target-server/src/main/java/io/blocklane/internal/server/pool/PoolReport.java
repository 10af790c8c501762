package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.move.CopyScheduler;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.DriveMonitor;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.state.Sighting;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.StoreMonitor;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Describes a pool of several drives. Nothing here waits for a drive. */
record PoolReport(PoolState state, DriveMonitor monitor, CopyScheduler scheduler) {
    private static final Logger LOG = LoggerFactory.getLogger(PoolReport.class);
    private static final PoolSpace NO_SPACE = new PoolSpace(0, 0, 0, 0, 0, false);

    List<Drives.Status> drives() {
        return state.layout().drives().stream()
                .map(entry -> state.drive(entry.id())
                        .map(drive -> ofOpen(entry, drive))
                        .orElseGet(() -> ofDown(entry)))
                .toList();
    }

    private Drives.Status ofOpen(DriveEntry entry, OpenDrive drive) {
        String failure = drive.store().condition().failure();
        boolean stalled = drive.isSlow();
        List<String> warnings = new ArrayList<>(drive.device()
                .warningOfSharing(state.openDrives().stream()
                        .filter(other -> !other.equals(drive)
                                && other.device().disk().equals(drive.device().disk()))
                        .map(other -> state.layout().nameOf(other.id()))
                        .sorted()
                        .toList()));
        drive.movedFrom()
                .ifPresent(old -> warnings.add("it was found at " + drive.path() + ", and used to be at " + old));
        return new Drives.Status(
                entry.name(),
                drive.path(),
                drive.device().disk(),
                failure != null ? Drives.State.FAILED : stalled ? Drives.State.STALLED : Drives.State.ONLINE,
                entry.role() != DriveEntry.Role.ACTIVE,
                failure == null && stalled ? "it is slow to answer" : failure,
                warnings,
                drive.store().recentSpace(),
                monitor.pastErrors(entry.id()) + drive.store().checksumFailures(),
                drive.latencies(),
                drive.store().syncLatencies(),
                List.of());
    }

    private Drives.Status ofDown(DriveEntry entry) {
        Sighting.Trouble trouble = monitor.troubleOf(entry);
        return new Drives.Status(
                entry.name(),
                entry.directory(),
                null,
                trouble.state(),
                entry.role() != DriveEntry.Role.ACTIVE,
                trouble.problem(),
                List.of(),
                NO_SPACE,
                monitor.pastErrors(entry.id()),
                Latencies.Sample.EMPTY,
                Latencies.Sample.EMPTY,
                List.of());
    }

    void logDrivesThatAreDown() {
        drives().stream()
                .filter(drive -> drive.state() != Drives.State.ONLINE)
                .forEach(drive -> LOG.error("Drive {} is offline: {}", drive.name(), drive.problem()));
    }

    Optional<Drives.Copies> copiesOf(List<Long> ids) {
        PoolLayout layout = state.layout();
        return layout.setsOf(ids).stream()
                .max(Comparator.comparing(this::redundancyOf))
                .map(set -> new Drives.Copies(
                        layout.namesOf(set.wanted()),
                        layout.namesOf(set.current()),
                        redundancyOf(set),
                        scheduler.progressOf(set.id()),
                        problemOf(set, layout),
                        layout.setsOf(ids).stream()
                                .flatMap(one -> one.volumes().stream())
                                .toList()));
    }

    private Drives.Redundancy redundancyOf(VolumeSet set) {
        if (!state.isOnline(set)) {
            return Drives.Redundancy.OFFLINE;
        }
        if (state.working(set.current()).size() < set.wanted().size() || !state.isSettled(set) || set.differs()) {
            return Drives.Redundancy.DEGRADED;
        }
        return Set.copyOf(set.current()).equals(Set.copyOf(set.wanted()))
                ? Drives.Redundancy.OK
                : Drives.Redundancy.MOVING;
    }

    private @Nullable String problemOf(VolumeSet set, PoolLayout layout) {
        if (set.differs()) {
            return "its copies differ: keep one with `blocklane volume set --copies 1 --drive NAME`, and then add a copy again";
        }
        List<String> needed = state.working(set.current()).isEmpty() ? set.current() : set.wanted();
        List<String> down = needed.stream()
                .filter(drive -> state.working(List.of(drive)).isEmpty())
                .toList();
        String setback = scheduler.problemOf(set.id());
        return down.isEmpty() || scheduler.progressOf(set.id()) != null
                ? setback
                : "drive " + String.join(" and ", layout.namesOf(down)) + " is not online";
    }

    /** Drives that share a file system share its free space. */
    PoolSpace space() {
        long used = 0;
        long reclaiming = 0;
        Map<Long, Long> available = new HashMap<>();
        for (OpenDrive drive : state.openDrives()) {
            PoolSpace own = drive.store().recentSpace();
            used += own.used();
            reclaiming += own.reclaiming();
            available.merge(drive.device().fileSystem(), own.available(), Math::max);
        }
        return PoolSpace.of(
                used,
                reclaiming,
                available.values().stream().mapToLong(Long::longValue).sum(),
                state.limit());
    }

    /** A drive that has failed or stalled shows in {@link #drives}, and is no failure of the pool. */
    StoreMonitor.Condition condition() {
        return new StoreMonitor.Condition(
                state.records().doubt(),
                Duration.ZERO,
                false,
                state.openDrives().stream()
                        .anyMatch(drive -> drive.store().condition().damaged()));
    }

    StoreMonitor.Counters counters() {
        StoreMonitor.Counters sum = StoreMonitor.Counters.NONE;
        for (OpenDrive drive : state.openDrives()) {
            try {
                sum = drive.isSlow() ? sum : sum.plus(drive.store().counters());
            } catch (IOException e) {
                LOG.debug("The counters leave out {}: {}", drive.path(), e.getMessage());
            }
        }
        return sum;
    }
}
