package io.blocklane.internal.server.pool.move;

import io.blocklane.internal.server.pool.change.Sweeper;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.Pause;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;

/** Compares the digests of a set's volumes and snapshots on two drives. That reads the block maps, and no payload. */
public record CopyVerifier(PoolState state, Lock treeLock, Sweeper sweeper) {
    /**
     * Returns the ids that differ, or nothing if the drives' copies were not both taking every change.
     *
     * @param inStep whether they are. It is asked while the set is paused
     */
    public Optional<List<Long>> compare(
            long id, OpenDrive one, OpenDrive other, BooleanSupplier inStep, BooleanSupplier cancelled)
            throws IOException {
        Map<Long, Long> origins = new HashMap<>();
        Map<Long, Long> frozen = new HashMap<>();
        Sweeper.Pin pin;
        treeLock.lock();
        try {
            VolumeSet set = state.layout().set(id).orElse(null);
            if (set == null) {
                return Optional.empty();
            }
            set.volumes().forEach(volume -> frozen.put(VolumeSpec.newLocalId(), volume));
            set.snapshots().forEach(snapshot -> origins.put(snapshot, snapshot));
            origins.putAll(frozen);
            if (!freeze(set, frozen, List.of(one, other), inStep)) {
                return Optional.empty();
            }
            pin = sweeper.pin(origins.keySet());
        } finally {
            treeLock.unlock();
        }
        try (pin) {
            List<Long> ids = List.copyOf(origins.keySet());
            Map<Long, Long> ours = one.call(store -> store.replicaAccess().digests(ids, cancelled));
            Map<Long, Long> theirs = other.call(store -> store.replicaAccess().digests(ids, cancelled));
            return Optional.of(ids.stream()
                    .filter(snapshot -> !Objects.equals(ours.get(snapshot), theirs.get(snapshot)))
                    .map(origins::get)
                    .sorted()
                    .toList());
        }
    }

    private boolean freeze(VolumeSet set, Map<Long, Long> frozen, List<OpenDrive> drives, BooleanSupplier inStep)
            throws IOException {
        // With little left for the snapshot's checkpoints to save, the pause is short.
        OpenDrive.callBrieflyOnEach(drives, store -> {
            store.replicaAccess().checkpoint();
            return true;
        });
        try (Pause pause = Pause.of(state.router(), set.volumes(), () -> false)) {
            if (!inStep.getAsBoolean()) {
                return false;
            }
            OpenDrive.callBrieflyOnEach(drives, store -> {
                store.apply(new StoreChange.Snapshot(frozen));
                return true;
            });
            return true;
        }
    }
}
