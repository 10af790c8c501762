package io.blocklane.internal.server.pool.change;

import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.io.CopyReconciler;
import io.blocklane.internal.server.pool.io.PooledVolume;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.volume.Differences;
import java.io.IOException;
import java.util.List;

/**
 * Makes copies equal wherever one of them has changed since they last were. It finds those blocks in the stores' maps,
 * and has a {@link CopyReconciler} compare them. Hosts go on meanwhile.
 */
public record Settler(PoolState state) {
    /** Changed blocks that lie within this distance are compared in one read. */
    private static final int WINDOW_BYTES = 256 * 1024;

    /** Hears of the bytes that were written, and may sleep or throw. */
    public interface Listener {
        void wrote(int bytes) throws IOException;
    }

    /** Settles the current copies of a set, if they may differ. */
    public void settle(long id, Listener listener) throws IOException {
        Runnable settled = state.beginSettling(id);
        PoolLayout layout = state.layout();
        VolumeSet set = layout.set(id).orElse(null);
        if (set == null || state.isSettled(set) || !state.isOnline(set)) {
            return;
        }
        List<OpenDrive> drives = state.working(set.current());
        if (drives.size() < set.current().size()) {
            state.excludeUnreachable();
            return;
        }
        // A change that failed has unsettled the set before it ended, so the maps are searched after it.
        for (OpenDrive drive : drives) {
            reconcileChanges(set.volumes(), drive, layout.syncPoint().of(drive.id()), listener);
        }
        settled.run();
    }

    /** Reconciles the blocks of these volumes that the drive has changed since that sequence number. */
    public void reconcileChanges(List<Long> volumes, OpenDrive drive, long sequence, Listener listener)
            throws IOException {
        if (!hasChangedSince(drive, sequence)) {
            return;
        }
        for (long id : volumes) {
            PooledVolume volume = state.router().find(id).orElse(null);
            if (volume != null) {
                reconcile(volume, changesSince(drive, id, sequence), listener);
            }
        }
    }

    /** Returns whether the drive's store has had any change since then, and if so makes its map show all of them. */
    public static boolean hasChangedSince(OpenDrive drive, long sequence) throws IOException {
        return drive.store().replicaAccess().nextSequence() > sequence
                && drive.callBriefly(store -> {
                    store.replicaAccess().checkpoint();
                    return true;
                });
    }

    public static Differences.Search changesSince(OpenDrive drive, long volume, long sequence) {
        return from -> drive.call(store -> store.replicaAccess().changesSince(volume, sequence, from));
    }

    private static void reconcile(PooledVolume volume, Differences.Search changes, Listener listener)
            throws IOException {
        for (long offset = 0; offset != Differences.END; ) {
            Differences part = changes.from(offset);
            List<Differences.Range> ranges = part.ranges();
            for (int first = 0, last; first < ranges.size(); first = last + 1) {
                long start = ranges.get(first).offset();
                last = first;
                while (last + 1 < ranges.size() && endOf(ranges.get(last + 1)) - start <= WINDOW_BYTES) {
                    last++;
                }
                listener.wrote(CopyReconciler.ofThisThread()
                        .reconcile(volume, start, (int) (endOf(ranges.get(last)) - start)));
            }
            listener.wrote(0);
            offset = part.next();
        }
    }

    private static long endOf(Differences.Range range) {
        return range.offset() + range.length();
    }
}
