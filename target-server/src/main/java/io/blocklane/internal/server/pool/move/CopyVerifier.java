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
     * Both copies of a set at one moment.
     *
     * @param origins the member that each snapshot stands for
     */
    public record Frozen(OpenDrive one, OpenDrive other, Map<Long, Long> origins, Sweeper.Pin pin) {
        /** Returns the members that differ. This takes time in proportion to the set's size, and holds nothing up. */
        public List<Long> compareAndRelease(BooleanSupplier cancelled) throws IOException {
            try (pin) {
                List<Long> ids = List.copyOf(origins.keySet());
                Map<Long, Long> ours = one.call(store -> store.replicaAccess().digests(ids, cancelled));
                Map<Long, Long> theirs =
                        other.call(store -> store.replicaAccess().digests(ids, cancelled));
                return ids.stream()
                        .filter(snapshot -> !Objects.equals(ours.get(snapshot), theirs.get(snapshot)))
                        .map(origins::get)
                        .sorted()
                        .toList();
            }
        }
    }

    /**
     * Returns nothing if the drives' copies are not both taking every change.
     *
     * @param inStep whether they are. It is asked while the set is paused
     */
    public Optional<Frozen> freeze(long id, OpenDrive one, OpenDrive other, BooleanSupplier inStep) throws IOException {
        treeLock.lock();
        try {
            VolumeSet set = state.layout().set(id).orElse(null);
            if (set == null) {
                return Optional.empty();
            }
            Map<Long, Long> frozen = new HashMap<>();
            set.volumes().forEach(volume -> frozen.put(VolumeSpec.newLocalId(), volume));
            Map<Long, Long> origins = new HashMap<>(frozen);
            set.snapshots().forEach(snapshot -> origins.put(snapshot, snapshot));
            return snapshot(set, frozen, List.of(one, other), inStep)
                    ? Optional.of(new Frozen(one, other, origins, sweeper.pin(origins.keySet())))
                    : Optional.empty();
        } finally {
            treeLock.unlock();
        }
    }

    private boolean snapshot(VolumeSet set, Map<Long, Long> frozen, List<OpenDrive> drives, BooleanSupplier inStep)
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
