package io.blocklane.internal.server.pool.io;

import io.blocklane.internal.server.volume.Volume;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Orders the overlapping changes of one volume, so that every copy gets them in the same order. A holder waits for the
 * earlier holders that share a block with it, and takes no thread meanwhile. This class is thread-safe.
 */
final class RangeLocks {
    /** Each holder is compared with all others, so their number is limited. Further ones wait in line. */
    private static final int MAX_HOLDERS = 256;

    abstract static class Holder {
        private long firstBlock;
        private long endBlock;
        private boolean whole;
        private int blockers;
        private @Nullable Holder nextGranted;

        /** Runs on any thread, once the holder has its lock. */
        abstract void granted();

        /** An empty range conflicts only with a lock on the whole volume. */
        final void cover(long offset, long length) {
            whole = false;
            firstBlock = length == 0 ? 0 : offset / Volume.PHYSICAL_BLOCK;
            endBlock = length == 0 ? 0 : (offset + length - 1) / Volume.PHYSICAL_BLOCK + 1;
        }

        final void coverWholeVolume() {
            whole = true;
        }

        private boolean conflictsWith(Holder other) {
            return whole || other.whole || (firstBlock < other.endBlock && other.firstBlock < endBlock);
        }
    }

    /** In the order of their arrival, whether or not they have their lock yet. */
    private final List<Holder> holders = new ArrayList<>();

    private final Queue<Holder> inLine = new ArrayDeque<>();

    void acquire(Holder holder) {
        boolean granted;
        synchronized (this) {
            if (holders.size() == MAX_HOLDERS) {
                inLine.add(holder);
                return;
            }
            granted = admit(holder);
        }
        if (granted) {
            holder.granted();
        }
    }

    private boolean admit(Holder holder) {
        holder.blockers = 0;
        for (int i = 0; i < holders.size(); i++) {
            holder.blockers += holders.get(i).conflictsWith(holder) ? 1 : 0;
        }
        holders.add(holder);
        return holder.blockers == 0;
    }

    /** Ends the holder's lock, or its wait for the lock. */
    void release(Holder holder) {
        Holder granted = null;
        synchronized (this) {
            int index = holders.indexOf(holder);
            if (index < 0) {
                inLine.remove(holder);
                return;
            }
            holders.remove(index);
            for (int i = holders.size() - 1; i >= index; i--) {
                Holder later = holders.get(i);
                if (later.conflictsWith(holder) && --later.blockers == 0) {
                    later.nextGranted = granted;
                    granted = later;
                }
            }
            Holder next = inLine.poll();
            if (next != null && admit(next)) {
                next.nextGranted = granted;
                granted = next;
            }
        }
        while (granted != null) {
            // A holder may be reused as soon as it runs.
            Holder following = granted.nextGranted;
            granted.granted();
            granted = following;
        }
    }
}
