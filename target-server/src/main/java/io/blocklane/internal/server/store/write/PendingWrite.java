package io.blocklane.internal.server.store.write;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.journal.ChangeRecords;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.space.SlotRuns;
import io.blocklane.internal.server.volume.VolumeIo;
import org.jspecify.annotations.Nullable;

/**
 * The state of a request that changes a volume, on its way to the journal. One thread has it at a time: a poller, the
 * writer, or the thread of a blocking job.
 */
public final class PendingWrite implements DiskQueue.Completion {
    final VolumeIo io;

    /** The slots that have been taken for the payload. */
    final SlotRuns slots = new SlotRuns();

    final ChangeRecords records = new ChangeRecords();

    /**
     * Set once the map pages that the change needs were found in the cache, or a job was started to read them. If they
     * are evicted before the commit, the writer reads them itself.
     */
    boolean prefetchHandled;

    /** Whether the payload is in its slots, and {@link #records} describes it. */
    boolean staged;

    private boolean needsRestaging;

    /** Why a blocking job could not do its part. */
    VolumeIo.Status status = VolumeIo.Status.OK;

    // These belong to WriteOrder. A write has a place there from its first wait until it joins a batch or fails.
    boolean hasPlaceInOrder;
    int blockers;

    // These are used while a poller writes the payload.
    @Nullable
    PollerWrites queuedBy;

    int transfers;
    int ticket;

    private PendingWrite(VolumeIo io) {
        this.io = io;
    }

    /** Returns the request's state, ready for a new change. */
    public static PendingWrite of(VolumeIo io) {
        PendingWrite write = io.state(PendingWrite.class, PendingWrite::new);
        write.prefetchHandled = false;
        write.staged = false;
        write.needsRestaging = false;
        write.status = VolumeIo.Status.OK;
        return write;
    }

    public VolumeIo io() {
        return io;
    }

    StoredVolume volume() {
        return (StoredVolume) io.volume();
    }

    long firstBlock() {
        return Block.containing(io.offset());
    }

    long lastBlock() {
        return Block.containing(io.offset() + io.length() - 1);
    }

    int blocks() {
        return (int) (lastBlock() - firstBlock() + 1);
    }

    boolean isDiscard() {
        return io.op() == VolumeIo.Op.DISCARD;
    }

    /** The most slots that the change can need. A discard needs them only for partial blocks at its two ends. */
    int slotsNeeded() {
        if (!isDiscard()) {
            return blocks();
        }
        return io.isAligned() ? 0 : Math.min(2, blocks());
    }

    boolean readsOldContent() {
        return io.isReadModifyWriteOp() || !io.isAligned();
    }

    boolean overlaps(PendingWrite other) {
        return firstBlock() <= other.lastBlock() && other.firstBlock() <= lastBlock();
    }

    /**
     * Ends the poller's part. The write goes to the writer once its transfers have finished.
     *
     * @param queued false if the payload was not queued in full, for example for lack of slots. The writer then stages
     *     it
     */
    void finishQueuing(boolean queued) {
        countDown(queued);
    }

    @Override
    public void transferred(boolean succeeded) {
        countDown(succeeded);
    }

    private void countDown(boolean succeeded) {
        needsRestaging |= !succeeded;
        if (--transfers == 0) {
            staged = !needsRestaging;
            requireNonNull(queuedBy).handOver(this);
        }
    }
}
