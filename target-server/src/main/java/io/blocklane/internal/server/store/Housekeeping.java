package io.blocklane.internal.server.store;

import java.io.IOException;
import java.util.BitSet;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** What the writer does between batches: it schedules marks and checkpoints, and gives space back. */
final class Housekeeping {
    /** 128 MiB: bounds what recovery has to verify, and the space that replaced blocks hold. */
    private static final int BLOCKS_PER_MARK = 32_768;
    /** Bounds what recovery has to replay. */
    private static final int JOURNAL_BYTES_PER_CHECKPOINT = 32 << 20;
    /** How far writes may run ahead of a mark or a checkpoint that is due, as a multiple of its interval. */
    private static final int MAX_LAG = 3;

    private static final int TICKS_PER_CHECKPOINT = 15;

    /**
     * The watermark is synced at every beat, and a mark is made at every other. So it vouches for any write within
     * 1.5 s, and the time that the syncs take.
     */
    static final long BEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final int BEATS_PER_MARK = 2;
    private static final int BEATS_PER_TICK = 4;

    private final LongSupplier nanoTime;
    private final StoreState state;
    private final Journal journal;
    private final Syncer syncer;
    private final SlotDevice slots;
    private final Headroom headroom;
    private final Capacity capacity;

    private BitSet zonesToPunch = new BitSet();
    private boolean diskFull;
    private long lastBeat;
    private long beats;
    private boolean markIsDue;
    private int ticksSinceCheckpoint;
    private long bytesAtCheckpoint;
    private long requestedMark;
    private long blocksAtRequestedMark;
    private long blocksAtMark;

    Housekeeping(
            LongSupplier nanoTime,
            StoreState state,
            Journal journal,
            Syncer syncer,
            SlotDevice slots,
            Headroom headroom,
            Capacity capacity) {
        this.nanoTime = nanoTime;
        lastBeat = nanoTime.getAsLong();
        this.state = state;
        this.journal = journal;
        this.syncer = syncer;
        this.slots = slots;
        this.headroom = headroom;
        this.capacity = capacity;
        state.allocator().noteRoomOnDisk(headroom.availableBytes());
    }

    /** Does one bounded step, and returns whether more is waiting. Nothing may be staged in the journal. */
    boolean run() throws IOException {
        boolean beat = nanosToNextBeat() <= 0;
        if (beat) {
            lastBeat = nanoTime.getAsLong();
            beats++;
            markIsDue |= beats % BEATS_PER_MARK == 0;
            syncer.requestWatermarkSync();
        }
        if (beat && beats % BEATS_PER_TICK == 0) {
            ticksSinceCheckpoint++;
            boolean wasFull = diskFull;
            diskFull = headroom.refresh();
            if (diskFull && !wasFull) {
                zonesToPunch.or(state.allocator().partlyFreeZones());
            }
            capacity.watch();
            state.allocator().noteRoomOnDisk(headroom.availableBytes());
            zonesToPunch.or(state.allocator().zonesToPunch());
            state.allocator().trim();
        }
        state.allocator().freeRetired(syncer.mark());
        scheduleMark();
        boolean aged = ticksSinceCheckpoint >= TICKS_PER_CHECKPOINT && checkpointDebt() > 0;
        if (state.restructuring().answerDurable()) {
            state.map().cache().startPurge();
        }
        if (aged
                || checkpointDebt() >= 1
                || state.sweeper().needsCheckpoint()
                || state.restructuring().needsCheckpoint()) {
            checkpoint();
        }
        boolean punched = punchOneZone();
        boolean purging = state.map().cache().purgeStep();
        return (!isBehind() && state.sweeper().step()) || punched || purging;
    }

    long nanosToNextBeat() {
        return lastBeat + BEAT_NANOS - nanoTime.getAsLong();
    }

    private void scheduleMark() {
        if (syncer.mark() < requestedMark) {
            return;
        }
        blocksAtMark = syncer.mark() == journal.committedSequence()
                ? journal.loggedBlocks()
                : Math.max(blocksAtMark, blocksAtRequestedMark);
        if ((markIsDue || markDebt() >= 1) && journal.committedSequence() > syncer.mark()) {
            requestedMark = journal.committedSequence();
            blocksAtRequestedMark = journal.loggedBlocks();
            syncer.requestMark();
        }
        markIsDue = false;
    }

    /** Does nothing while the one before is still being written. */
    void checkpoint() {
        if (!state.clock().isWriting()) {
            syncer.write(state.checkpoint(journal.committedSequence()));
            bytesAtCheckpoint = journal.loggedBytes();
            ticksSinceCheckpoint = 0;
        }
    }

    private boolean punchOneZone() throws IOException {
        int zone = zonesToPunch.nextSetBit(0);
        if (zone >= 0) {
            zonesToPunch.clear(zone);
            state.allocator().punch(zone, slots, diskFull);
        }
        return zone >= 0;
    }

    /** Whether writes have to wait for the disk, to keep memory and recovery time bounded. */
    boolean isBehind() {
        return markDebt() >= MAX_LAG
                || checkpointDebt() >= MAX_LAG
                || state.restructuring().isUnderWay();
    }

    private double markDebt() {
        return (double) Math.max(
                        journal.loggedBlocks() - blocksAtMark, state.allocator().retiredSlots())
                / BLOCKS_PER_MARK;
    }

    private double checkpointDebt() {
        double log = (double) (journal.loggedBytes() - bytesAtCheckpoint) / JOURNAL_BYTES_PER_CHECKPOINT;
        double zones = (double) state.allocator().dirtyZones() / SlotAllocator.CACHED_ZONES;
        return Math.max(
                Math.max(log, state.sweeper().debt()),
                Math.max(zones, state.map().dirtiness()));
    }
}
