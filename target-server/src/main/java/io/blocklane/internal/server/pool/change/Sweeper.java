package io.blocklane.internal.server.pool.change;

import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.volume.StoreChange;
import java.io.IOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes from the drives' stores whatever the layout does not place there. A deletion or a move only changes the
 * layout, so it needs no drive to be online, and a crash cannot leave data behind for good.
 */
public final class Sweeper {
    private static final Logger LOG = LoggerFactory.getLogger(Sweeper.class);

    private final PoolState state;
    private final Lock treeLock;
    private final Set<Pin> pins = ConcurrentHashMap.newKeySet();

    /** Keeps some ids, on all drives, until it is closed. */
    public final class Pin implements AutoCloseable {
        private final Set<Long> ids;

        private Pin(Collection<Long> ids) {
            this.ids = Set.copyOf(ids);
        }

        @Override
        public void close() {
            pins.remove(this);
        }
    }

    /** @param treeLock held by whoever has created something in a store that is neither recorded nor pinned yet */
    public Sweeper(PoolState state, Lock treeLock) {
        this.state = state;
        this.treeLock = treeLock;
    }

    public Pin pin(Collection<Long> ids) {
        Pin pin = new Pin(ids);
        pins.add(pin);
        return pin;
    }

    /** @param owningVolume the volume under which the space is reported until it is reclaimed, or 0 */
    public void sweep(long owningVolume) throws IOException {
        treeLock.lock();
        try {
            state.requireCertain();
            for (OpenDrive drive : state.openDrives()) {
                List<Long> unused = drive.isDependable() ? unusedOn(drive) : List.of();
                try {
                    if (!unused.isEmpty()) {
                        drive.apply(new StoreChange.Delete(unused, owningVolume));
                    }
                } catch (IOException e) {
                    LOG.debug("What was deleted stays on {} for now: {}", drive.path(), e.getMessage());
                }
            }
        } finally {
            treeLock.unlock();
        }
    }

    /** The store is listed first, because a pin is taken before its id is created, and ends after it is recorded. */
    private List<Long> unusedOn(OpenDrive drive) {
        Set<Long> ids = new HashSet<>(drive.store().replicaAccess().ids());
        pins.forEach(pin -> ids.removeAll(pin.ids));
        for (VolumeSet set : state.layout().sets()) {
            if (!set.deferred().isEmpty() && set.current().contains(drive.id())) {
                // A deferred change may start from something that has been deleted since.
                return List.of();
            }
            set.idsKeptOn(drive.id()).forEach(ids::remove);
        }
        return List.copyOf(ids);
    }
}
