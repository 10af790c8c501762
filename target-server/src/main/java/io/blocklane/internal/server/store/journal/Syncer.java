package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.store.device.WatermarkFile;
import io.blocklane.internal.server.store.device.WriteBehind;
import io.blocklane.internal.server.store.metadata.Checkpoint;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Makes committed changes durable, and acknowledges the requests that wait for that. It runs these {@link GroupCommit}
 * threads:
 *
 * <ul>
 *   <li>{@code store-journal} syncs only the journal. That is enough for aligned discards and for writes with inline
 *       payload, which therefore never wait for a sync of the slot files. While idle, it writes inline payload to its
 *       slots.
 *   <li>{@code store-write-behind} writes inline payload from the {@link WriteBehind} to its slots.
 *   <li>{@code store-payload-sync} does <em>payload syncs</em>: it notes the committed sequence number, syncs the slot
 *       files, appends that number to the journal, and syncs the journal.
 *   <li>{@code store-checkpoint} encodes and writes each checkpoint, once a payload sync covers it. Writes wait for
 *       this thread only while their snapshot tree changes, or if it falls far behind.
 *   <li>{@code store-watermark} syncs the {@link WatermarkFile}. No write waits for this thread.
 * </ul>
 *
 * <p>The <em>durable sequence</em> is the number that the last payload sync recorded. Every change up to it is on disk,
 * payload included. Recovery trusts those changes without verifying them, so the slots that they replaced can be
 * reused. The durable sequence only rises, and a checkpoint is written only once the durable sequence covers it.
 */
public final class Syncer {
    private final Metadata metadata;
    private final SlotDevice slots;
    private final WriteBehind writeBehind;
    private final Journal journal;
    private final JournalLog log;
    private final WatermarkFile watermark;
    private final CheckpointClock clock;
    private final StoreHealth health;
    private final Latencies latencies = new Latencies();
    private final GroupCommit ofJournal;
    private final GroupCommit ofWriteBehind;
    private final GroupCommit ofPayload;
    private final GroupCommit ofCheckpoint;
    private final GroupCommit ofWatermark;

    /** In the order in which they stop: each may still ask a later one for a round. */
    private final List<GroupCommit> threads;
    /** A checkpoint that waits for a payload sync. */
    private volatile @Nullable Checkpoint awaitingPayloadSync;

    /** A checkpoint that a payload sync has covered, and that is not durable yet. */
    private volatile @Nullable Checkpoint awaitingWrite;

    private volatile long durableSequence;

    /** How many slots repairs have rewritten, and how many of those a payload sync has covered. */
    private final AtomicLong rewrites = new AtomicLong();

    private long syncedRewrites;

    public Syncer(
            StoreScheduler scheduler,
            Metadata metadata,
            SlotDevice slots,
            WriteBehind writeBehind,
            Journal journal,
            JournalLog log,
            WatermarkFile watermark,
            CheckpointClock clock,
            StoreHealth health,
            Runnable wakeWriter) {
        this.metadata = metadata;
        this.slots = slots;
        this.writeBehind = writeBehind;
        this.journal = journal;
        this.log = log;
        this.watermark = watermark;
        this.clock = clock;
        this.health = health;
        durableSequence = journal.committedSequence();
        ofJournal = new GroupCommit(
                scheduler,
                "store-journal",
                () -> syncJournal(durableSequence),
                health,
                latencies,
                this::drainWhileIdle);
        ofPayload = new GroupCommit(scheduler, "store-payload-sync", this::syncPayload, health, latencies, wakeWriter);
        ofCheckpoint = new GroupCommit(
                scheduler, "store-checkpoint", this::writeCheckpoint, health, new Latencies(), wakeWriter);
        ofWatermark = new GroupCommit(scheduler, "store-watermark", watermark::sync, health, new Latencies(), () -> {});
        ofWriteBehind =
                new GroupCommit(scheduler, "store-write-behind", writeBehind::drain, health, new Latencies(), () -> {});
        threads = List.of(ofJournal, ofWriteBehind, ofPayload, ofCheckpoint, ofWatermark);
    }

    public void start() {
        threads.forEach(GroupCommit::start);
    }

    /** Every change up to this sequence number is on disk, payload included, and recovery knows it. */
    public long durableSequence() {
        return durableSequence;
    }

    public Latencies.Sample rounds() {
        return latencies.sample();
    }

    /** How long the oldest round that is under way has taken so far. */
    public Duration currentRound() {
        return Collections.max(threads.stream().map(GroupCommit::currentRound).toList());
    }

    public boolean isOutOfSpace() {
        return ofPayload.isOutOfSpace() || ofCheckpoint.isOutOfSpace();
    }

    /** Completes each of {@code ios} once every frame appended to the journal so far is on disk. */
    public void completeAfterJournalSync(List<VolumeIo> ios) {
        ofJournal.request(ios);
    }

    /** Completes each of {@code ios} once every change that is committed by now is on disk. */
    public void completeAfterPayloadSync(List<VolumeIo> ios) {
        ofPayload.request(ios);
    }

    /** Notes that a repair has rewritten a slot in place, without a journal record. The next payload sync covers it. */
    public void noteRewrittenSlot() {
        rewrites.incrementAndGet();
    }

    public void requestPayloadSync() {
        ofPayload.request(List.of());
    }

    /** Asks the write-behind thread to write inline payload to its slots, if enough of it is waiting. */
    public void requestWriteBehindIfDue() {
        if (writeBehind.isWorthDraining()) {
            ofWriteBehind.request(List.of());
        }
    }

    /** The number of rounds in which requests have been acknowledged, since the store was opened. */
    public long answeredRounds() {
        return ofJournal.answeredRounds() + ofPayload.answeredRounds();
    }

    /** Asks for a sync of the watermark file, if the watermark has changed. No write waits for that sync. */
    public void requestWatermarkSync() {
        if (!watermark.isSynced()) {
            ofWatermark.request(List.of());
        }
    }

    /** Queues the checkpoint. It is written to the metadata after a payload sync that covers it. */
    public void queueCheckpoint(Checkpoint checkpoint) {
        awaitingPayloadSync = checkpoint;
        requestPayloadSync();
    }

    /** Stops the threads, after they have finished the syncs already requested. */
    public void stop() throws InterruptedException {
        for (GroupCommit thread : threads) {
            thread.stop();
        }
    }

    /**
     * A host that has just been answered takes a moment to send its next write. The disk is idle meanwhile, so inline
     * payload that is written now delays nobody.
     */
    private void drainWhileIdle() {
        try {
            for (boolean more = true; more && health.isOk() && !ofJournal.isWanted(); ) {
                more = writeBehind.drainOneRun();
            }
        } catch (NoSpaceException e) {
            // The next payload sync tries again, and reports the full disk.
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
        }
    }

    private void syncJournal(long durable) throws IOException {
        // Read the sequence number before the sync, which may miss a frame that is appended meanwhile.
        long logged = journal.committedSequence();
        log.sync();
        watermark.raiseJournal(logged, durable);
    }

    private void syncPayload() throws IOException {
        // Take the checkpoint before reading the sequence number, so that this payload sync covers the checkpoint.
        Checkpoint checkpoint = awaitingPayloadSync;
        long sequence = journal.committedSequence();
        long rewritten = rewrites.get();
        if (rewritten > syncedRewrites || sequence > durableSequence) {
            writeBehind.drain();
            slots.sync();
            log.appendDurableSequence(sequence);
            syncJournal(sequence);
            durableSequence = sequence;
            syncedRewrites = rewritten;
        }
        if (checkpoint != null) {
            awaitingPayloadSync = null;
            awaitingWrite = checkpoint;
            ofCheckpoint.request(List.of());
        }
    }

    private void writeCheckpoint() throws IOException {
        Checkpoint checkpoint = awaitingWrite;
        if (checkpoint != null) {
            metadata.write(checkpoint.encode());
            metadata.sync();
            awaitingWrite = null;
            clock.finish();
        }
    }
}
