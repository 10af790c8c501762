package io.blocklane.internal.server.pool.move;

import io.blocklane.internal.server.copy.CopyMeter;
import io.blocklane.internal.server.pool.change.Sweeper;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.volume.StoreChange;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * What the parts of one copy share.
 *
 * @param treeLock held by whoever changes the snapshot trees of current copies
 * @param cancelled whether the pool is closing
 */
record CopyContext(
        PoolState state,
        Lock treeLock,
        Sweeper sweeper,
        long setId,
        OpenDrive source,
        OpenDrive target,
        CopyMeter meter,
        BooleanSupplier cancelled) {
    /** The copy is no longer needed, or not from this source. That is not a fault. */
    static final class ObsoleteException extends IOException {
        ObsoleteException() {
            super("the copy is no longer needed");
        }
    }

    /** Returns the set as it is now, and throws if the copy should end. */
    VolumeSet set() throws IOException {
        return state.layout()
                .set(setId)
                .filter(set -> !cancelled.getAsBoolean()
                        && set.deferred().isEmpty()
                        && set.current().contains(source.id())
                        && set.wanted().contains(target.id())
                        && !set.current().contains(target.id()))
                .orElseThrow(ObsoleteException::new);
    }

    VolumeSet.Baseline baseline() throws IOException {
        return set().baselineOf(target.id());
    }

    /** The volumes of which the target has a state that the changes since bring up to date. */
    Set<Long> baselineVolumes() throws IOException {
        return baseline().volumesFrom(source.id()).stream().filter(target::has).collect(Collectors.toSet());
    }

    <T> T withTreeLock(Detached.Work<T> work) throws IOException {
        treeLock.lock();
        try {
            return work.run();
        } finally {
            treeLock.unlock();
        }
    }

    void applyOnTarget(StoreChange change) throws IOException {
        target.call(store -> {
            store.apply(change);
            return true;
        });
    }
}
