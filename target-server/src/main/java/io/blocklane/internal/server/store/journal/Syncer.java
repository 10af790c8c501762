package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.store.device.WatermarkFile;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Makes changes durable. Those that the journal carries have a thread of their own, so they never wait for the slots. */
public final class Syncer {
    private final Metadata metadata;
    private final SlotDevice slots;
    private final Journal journal;
    private final JournalLog log;
    private final WatermarkFile watermark;
    private final CheckpointClock clock;
    private final Latencies latencies = new Latencies();
    private final GroupCommit ofJournal;
    private final GroupCommit ofPayload;
    private final GroupCommit ofWatermark;
    private volatile @Nullable MetadataBatch checkpoint;
    private volatile long durableSequence;
    private final AtomicBoolean slotRewritten = new AtomicBoolean();

    public Syncer(
            StoreScheduler scheduler,
            Metadata metadata,
            SlotDevice slots,
            Journal journal,
            JournalLog log,
            WatermarkFile watermark,
            CheckpointClock clock,
            StoreHealth health,
            Runnable afterPayloadSync) {
        this.metadata = metadata;
        this.slots = slots;
        this.journal = journal;
        this.log = log;
        this.watermark = watermark;
        this.clock = clock;
        durableSequence = journal.committedSequence();
        ofJournal = new GroupCommit(
                scheduler, "store-journal", () -> syncJournal(durableSequence), health, latencies, () -> {});
        ofPayload = new GroupCommit(scheduler, "store-syncer", this::syncPayload, health, latencies, afterPayloadSync);
        ofWatermark = new GroupCommit(scheduler, "store-watermark", watermark::sync, health, new Latencies(), () -> {});
    }

    public void start() {
        ofJournal.start();
        ofPayload.start();
        ofWatermark.start();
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
        return Collections.max(List.of(ofJournal.currentRound(), ofPayload.currentRound(), ofWatermark.currentRound()));
    }

    public boolean isOutOfSpace() {
        return ofPayload.isOutOfSpace();
    }

    /** Completes each of {@code ios} once the journal, as it is by now, is on disk. */
    public void completeWhenLogged(List<VolumeIo> ios) {
        ofJournal.request(ios);
    }

    /** Completes each of {@code ios} once every change that is committed by now is on disk. */
    public void completeWhenDurable(List<VolumeIo> ios) {
        ofPayload.request(ios);
    }

    /** A repair has written a slot in place, without a journal record. The next round syncs it. */
    public void noteRewrittenSlot() {
        slotRewritten.set(true);
    }

    public void requestPayloadSync() {
        ofPayload.request(List.of());
    }

    /** No write waits for this. */
    public void requestWatermarkSync() {
        if (!watermark.isSynced()) {
            ofWatermark.request(List.of());
        }
    }

    public void write(MetadataBatch nextCheckpoint) {
        checkpoint = nextCheckpoint;
        requestPayloadSync();
    }

    /** Finishes what was asked for first. */
    public void stop() throws InterruptedException {
        ofJournal.stop();
        ofPayload.stop();
        ofWatermark.stop();
    }

    private void syncJournal(long durable) throws IOException {
        // Read first, since the sync may miss a frame that is appended meanwhile.
        long logged = journal.loggedSequence();
        log.sync();
        watermark.raiseJournal(logged, durable);
    }

    private void syncPayload() throws IOException {
        // Taken first, so that the mark covers it.
        MetadataBatch changes = checkpoint;
        long sequence = journal.committedSequence();
        if (slotRewritten.getAndSet(false) || sequence > durableSequence) {
            slots.sync();
            log.appendDurableSequence(sequence);
            syncJournal(sequence);
            durableSequence = sequence;
        }
        if (changes != null) {
            metadata.write(changes);
            metadata.sync();
            checkpoint = null;
            clock.finish();
        }
    }
}
