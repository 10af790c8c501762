package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.SyncPoint;
import io.blocklane.internal.server.pool.records.VolumeSet;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Records {@link SyncPoint}s, which bound what has to be compared after a crash, and copied when a drive returns. */
public record SyncPoints(PoolState state) {
    /** Records one if anything has changed since the last. That also brings returned drives up to date. */
    public void recordIfDue() throws IOException {
        SyncPoint last = state.layout().syncPoint();
        if (state.openDrives().stream().anyMatch(drive -> nextSequence(drive) != last.of(drive.id()))) {
            record(false);
        }
        if (!state.records().isSteady()) {
            state.records().commit(List.of());
        }
    }

    private static long nextSequence(OpenDrive drive) {
        return drive.store().replicaAccess().nextSequence();
    }

    /** @param clean whether no change will follow */
    public void record(boolean clean) throws IOException {
        Map<OpenDrive, Long> sequences = state.openDrives().stream()
                .filter(OpenDrive::isResponsive)
                .collect(Collectors.toMap(drive -> drive, SyncPoints::nextSequence));
        // A change with a lower number on one drive may still be on its way to the other.
        for (VolumeSet set : state.layout().sets()) {
            if (set.current().size() > 1) {
                Pause.awaitEarlierChanges(state.router(), set.volumes(), () -> false);
            }
        }
        Map<OpenDrive, CompletableFuture<Boolean>> flushes = new HashMap<>();
        sequences
                .keySet()
                .forEach(drive -> flushes.put(drive, drive.start(store -> {
                    store.replicaAccess().flush();
                    return true;
                })));
        Waits.forAll(
                flushes.values(),
                () -> flushes.entrySet().stream()
                        .allMatch(flush -> flush.getValue().isDone()
                                || flush.getKey().isLost()
                                || flush.getKey().isSlow()));
        Map<String, Long> flushed = new HashMap<>();
        flushes.forEach((drive, flush) -> {
            if (Waits.hasSucceeded(flush) && !drive.isLost()) {
                flushed.put(drive.id(), sequences.get(drive));
            }
        });
        state.update(layout -> layout.with(advance(layout, flushed, clean)));
        if (state.layout().syncPoint().sequences().entrySet().containsAll(flushed.entrySet())) {
            return;
        }
        // A commit is also what lets a later start notice a copy of a drive that was made before it.
        state.records().commit(List.of());
    }

    /** A drive's number can advance only if each of its mirrors is settled, and flushed on both drives. */
    private SyncPoint advance(PoolLayout layout, Map<String, Long> flushed, boolean clean) {
        List<VolumeSet> unready = layout.sets().stream()
                .filter(set -> set.current().size() > 1)
                .filter(set -> !state.isSettled(set) || !flushed.keySet().containsAll(set.current()))
                .toList();
        Map<String, Long> next = new TreeMap<>(layout.syncPoint().sequences());
        flushed.forEach((drive, sequence) -> {
            if (layout.drive(drive).isPresent()
                    && unready.stream().noneMatch(set -> set.current().contains(drive))) {
                next.put(drive, sequence);
            }
        });
        return new SyncPoint(next, clean && unready.isEmpty());
    }
}
