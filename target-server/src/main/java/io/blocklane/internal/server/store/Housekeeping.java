package io.blocklane.internal.server.store;

import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.store.device.StallWatch;
import io.blocklane.internal.server.store.journal.Journal;
import io.blocklane.internal.server.store.journal.Syncer;
import io.blocklane.internal.server.store.space.FileSpace;
import io.blocklane.internal.server.store.space.SlotSupply;
import io.blocklane.internal.server.store.write.SpaceLimiter;
import io.blocklane.internal.server.volume.StoreChange;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * The background work that the writer thread does between batches. It schedules payload syncs and checkpoints, frees
 * retired slots, refills the pollers' {@link SlotSupply}, and drives {@link FileSpace} and the {@code
 * SnapshotReclaimer}.
 *
 * <p>Timed work follows a <em>beat</em> of 0.5 s and a <em>tick</em> of 2 s. A payload sync is due every second and a
 * checkpoint every 30 s, if anything has changed. Either is due sooner when its <em>debt</em>, the pending work as a
 * fraction of its limit, reaches 1. At a debt of {@link #MAX_LAG}, writes stall until the disk catches up.
 */
final class Housekeeping {
    /** 128 MiB. Bounds the payload that recovery has to verify, and the space that retired slots hold. */
    private static final int BLOCKS_PER_PAYLOAD_SYNC = 32_768;
    /** Bounds the amount of journal that recovery has to replay. */
    private static final int JOURNAL_BYTES_PER_CHECKPOINT = 32 << 20;
    /** Writes wait once this many times the work that triggers a payload sync or a checkpoint is pending. */
    private static final int MAX_LAG = 3;

    /** 4 MiB. */
    private static final int BLOCKS_PER_ROOM_CHECK = 1024;

    private static final int TICKS_PER_CHECKPOINT = 15;

    /**
     * The watermark file is synced at every beat, and the payload at every second beat. So the watermark on disk covers
     * any write within 1.5 s, plus the time that the syncs take.
     */
    static final long BEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final int BEATS_PER_PAYLOAD_SYNC = 2;
    private static final int BEATS_PER_TICK = 4;

    private final LongSupplier nanoTime;
    private final StoreState state;
    private final Journal journal;
    private final Syncer syncer;
    private final Devices devices;
    private final Headroom headroom;
    private final SpaceLimiter capacity;

    private final SlotSupply supply;
    private final FileSpace fileSpace;
    private final StallWatch watch;
    private long lastBeat;
    private long beats;
    private boolean payloadSyncIsDue;
    private int ticksSinceCheckpoint;
    private long bytesAtCheckpoint;
    private long requestedSequence;
    private long blocksAtRequestedSync;
    private long blocksKnownSynced;
    private long blocksAtRoomCheck;

    Housekeeping(
            LongSupplier nanoTime,
            StoreState state,
            Journal journal,
            Syncer syncer,
            Devices devices,
            Headroom headroom,
            SpaceLimiter capacity,
            SlotSupply supply,
            StallWatch watch) {
        this.nanoTime = nanoTime;
        lastBeat = nanoTime.getAsLong();
        this.state = state;
        this.journal = journal;
        this.syncer = syncer;
        this.devices = devices;
        this.headroom = headroom;
        this.capacity = capacity;
        this.supply = supply;
        this.watch = watch;
        fileSpace = new FileSpace(state.allocator(), devices.slots(), state.jobs());
        state.allocator().noteRoomOnDisk(headroom.availableBytes());
    }

    /**
     * Does a bounded amount of work, and returns whether more is waiting. The journal's batch must be empty.
     *
     * @param stopping whether the store is closing, in which case work that can wait for the next start is left
     */
    boolean run(boolean stopping) throws IOException {
        boolean beat = nanosToNextBeat() <= 0;
        if (beat) {
            lastBeat = nanoTime.getAsLong();
            beats++;
            payloadSyncIsDue |= beats % BEATS_PER_PAYLOAD_SYNC == 0;
            syncer.requestWatermarkSync();
            watch.advance();
        }
        if (beat && beats % BEATS_PER_TICK == 0) {
            devices.requireInPlace();
            ticksSinceCheckpoint++;
            boolean diskFull = headroom.refresh();
            capacity.logThresholdCrossing();
            state.allocator().noteRoomOnDisk(headroom.availableBytes());
            supply.tick(diskFull);
            fileSpace.tick(diskFull);
            state.allocator().evictGroups();
        }
        boolean freeing = state.allocator().freeRetired(syncer.durableSequence());
        noteRoomAfterManyWrites();
        supply.refill();
        schedulePayloadSync();
        boolean aged = ticksSinceCheckpoint >= TICKS_PER_CHECKPOINT && checkpointDebt() > 0;
        List<StoreChange> answered = state.treeChanges().answerDurableRequests();
        if (!answered.isEmpty() && answered.stream().anyMatch(Housekeeping::mayRemoveAVolume)) {
            state.map().cache().startPurge();
        }
        if (aged
                || checkpointDebt() >= 1
                || state.reclaimer().needsCheckpoint()
                || state.treeChanges().needsCheckpoint()) {
            startCheckpoint();
        }
        if (stopping) {
            return false;
        }
        boolean punching = fileSpace.step();
        boolean purging = state.map().cache().purgeStep();
        // The reclaimer reads the stored pages, which match the trees only once their changes are saved.
        boolean reclaiming = !cannotTakeWrites()
                && !state.treeChanges().isSaving()
                && state.reclaimer().step();
        return freeing || punching || purging || reclaiming;
    }

    /** Space is set aside in proportion to the room on the disk, which a fast host changes a lot within one tick. */
    private void noteRoomAfterManyWrites() {
        if (journal.loggedBlocks() - blocksAtRoomCheck >= BLOCKS_PER_ROOM_CHECK) {
            blocksAtRoomCheck = journal.loggedBlocks();
            state.allocator().noteRoomOnDisk(headroom.availableBytes());
        }
    }

    long nanosToNextBeat() {
        return lastBeat + BEAT_NANOS - nanoTime.getAsLong();
    }

    private static boolean mayRemoveAVolume(StoreChange change) {
        return change instanceof StoreChange.Delete || change instanceof StoreChange.Branch;
    }

    private void schedulePayloadSync() {
        if (syncer.durableSequence() < requestedSequence) {
            return;
        }
        // The last requested sync has finished. It has covered the blocks that were logged before the request, or all
        // of them if nothing is left unsynced.
        blocksKnownSynced = syncer.durableSequence() == journal.committedSequence()
                ? journal.loggedBlocks()
                : Math.max(blocksKnownSynced, blocksAtRequestedSync);
        if ((payloadSyncIsDue || payloadSyncDebt() >= 1) && journal.committedSequence() > syncer.durableSequence()) {
            requestedSequence = journal.committedSequence();
            blocksAtRequestedSync = journal.loggedBlocks();
            syncer.requestPayloadSync();
        }
        payloadSyncIsDue = false;
    }

    /** Starts a checkpoint, unless the previous checkpoint is still being written. */
    void startCheckpoint() throws IOException {
        if (!state.clock().isWriting()) {
            syncer.queueCheckpoint(state.buildCheckpoint(journal.committedSequence()));
            bytesAtCheckpoint = journal.loggedBytes();
            ticksSinceCheckpoint = 0;
        }
    }

    /** Whether writes have to wait, to keep memory and recovery time bounded. */
    boolean cannotTakeWrites() {
        return payloadSyncDebt() >= MAX_LAG || checkpointDebt() >= MAX_LAG;
    }

    private double payloadSyncDebt() {
        return (double) Math.max(
                        journal.loggedBlocks() - blocksKnownSynced,
                        state.allocator().retiredSlots())
                / BLOCKS_PER_PAYLOAD_SYNC;
    }

    private double checkpointDebt() {
        double log = (double) (journal.loggedBytes() - bytesAtCheckpoint) / JOURNAL_BYTES_PER_CHECKPOINT;

        return Math.max(
                Math.max(log, state.reclaimer().debt()),
                Math.max(state.allocator().dirtiness(), state.map().dirtiness()));
    }
}
