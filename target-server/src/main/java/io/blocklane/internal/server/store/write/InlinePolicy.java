package io.blocklane.internal.server.store.write;

import io.blocklane.internal.server.store.device.DataPath;
import java.util.function.LongSupplier;

/**
 * Decides which changes carry their payload in the journal. That makes a durable write cost one sync instead of two,
 * but its payload is written twice. So it pays while few writes share a sync, and stops paying under load.
 */
public final class InlinePolicy {
    private static final int MAX_BYTES = 16 * 1024;

    /** With more small durable writes than this in each sync, they go straight to their slots. */
    private static final double MAX_WRITES_PER_SYNC = 4;

    /** The weight of the latest sync in the moving average. */
    private static final double SMOOTHING = 0.125;

    private final DataPath path;
    private final LongSupplier syncs;
    private volatile boolean lightLoad = true;
    private long lastSync;
    private int writesSinceSync;
    private double writesPerSync;

    /** @param syncs counts the syncs that have acknowledged requests */
    public InlinePolicy(DataPath path, LongSupplier syncs) {
        this.path = path;
        this.syncs = syncs;
    }

    /** Safe for any thread. */
    boolean wantsInline(PendingWrite write) {
        if (!isSmall(write)) {
            return false;
        }
        // The page cache has no way to sync one write without the others, so there the journal is always faster.
        boolean savesSync = write.io.mustBeDurable() && (lightLoad || path.kind() == DataPath.Kind.BUFFERED);
        // Partial writes to one block run in turn. Inlining keeps each from waiting for the previous one's disk write.
        return savesSync || (path.isDirect() && write.readsOldContent());
    }

    private static boolean isSmall(PendingWrite write) {
        return write.isDiscard() || write.io.length() <= MAX_BYTES;
    }

    /** Counts a change that is about to join the journal's batch. Writer thread only. */
    void count(PendingWrite write) {
        if (!isSmall(write) || !write.io.mustBeDurable()) {
            return;
        }
        long sync = syncs.getAsLong();
        if (sync != lastSync) {
            lastSync = sync;
            writesPerSync += SMOOTHING * (writesSinceSync - writesPerSync);
            writesSinceSync = 0;
            lightLoad = writesPerSync <= MAX_WRITES_PER_SYNC;
        }
        writesSinceSync++;
    }
}
