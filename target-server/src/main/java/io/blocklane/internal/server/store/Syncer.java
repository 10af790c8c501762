package io.blocklane.internal.server.store;

import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Makes changes durable. Those that the journal carries have a thread of their own, so they never wait for the slots. */
final class Syncer {
    private final Metadata metadata;
    private final SlotDevice slots;
    private final Journal journal;
    private final JournalLog log;
    private final WatermarkFile watermark;
    private final CheckpointClock clock;
    private final Latencies latencies = new Latencies();
    private final SyncRounds ofJournal;
    private final SyncRounds ofPayload;
    private final SyncRounds ofWatermark;
    private volatile @Nullable Changes checkpoint;
    private volatile long mark;
    private final AtomicBoolean slotRewritten = new AtomicBoolean();

    Syncer(
            Scheduler scheduler,
            Metadata metadata,
            SlotDevice slots,
            Journal journal,
            StoreState state,
            Health health,
            Runnable afterMark) {
        this.metadata = metadata;
        this.slots = slots;
        this.journal = journal;
        log = state.log();
        watermark = state.watermark();
        clock = state.clock();
        mark = journal.committedSequence();
        ofJournal = new SyncRounds(scheduler, "store-journal", () -> syncJournal(mark), health, latencies, () -> {});
        ofPayload = new SyncRounds(scheduler, "store-syncer", this::makeMark, health, latencies, afterMark);
        ofWatermark = new SyncRounds(scheduler, "store-watermark", watermark::sync, health, new Latencies(), () -> {});
    }

    void start() {
        ofJournal.start();
        ofPayload.start();
        ofWatermark.start();
    }

    /** Every change up to this sequence number is on disk, payload included, and recovery knows it. */
    long mark() {
        return mark;
    }

    Latencies.Sample rounds() {
        return latencies.sample();
    }

    /** How long the oldest round that is under way has taken so far. */
    Duration currentRound() {
        return Collections.max(List.of(ofJournal.currentRound(), ofPayload.currentRound(), ofWatermark.currentRound()));
    }

    boolean isOutOfSpace() {
        return ofPayload.isOutOfSpace();
    }

    /** Completes each of {@code ios} once the journal, as it is by now, is on disk. */
    void completeWhenLogged(List<VolumeIo> ios) {
        ofJournal.request(ios);
    }

    /** Completes each of {@code ios} once every change that is committed by now is on disk. */
    void completeWhenMarked(List<VolumeIo> ios) {
        ofPayload.request(ios);
    }

    /** A repair has written a slot in place, without a journal record. The next round syncs it. */
    void noteRewrittenSlot() {
        slotRewritten.set(true);
    }

    void requestMark() {
        ofPayload.request(List.of());
    }

    /** No write waits for this. */
    void requestWatermarkSync() {
        if (!watermark.isSynced()) {
            ofWatermark.request(List.of());
        }
    }

    void write(Changes nextCheckpoint) {
        checkpoint = nextCheckpoint;
        requestMark();
    }

    /** Finishes what was asked for first. */
    void stop() throws InterruptedException {
        ofJournal.stop();
        ofPayload.stop();
        ofWatermark.stop();
    }

    private void syncJournal(long marked) throws IOException {
        // Read first, since the sync may miss a frame that is appended meanwhile.
        long logged = journal.loggedSequence();
        log.sync();
        watermark.raiseJournal(logged, marked);
    }

    private void makeMark() throws IOException {
        // Taken first, so that the mark covers it.
        Changes changes = checkpoint;
        long sequence = journal.committedSequence();
        if (slotRewritten.getAndSet(false) || sequence > mark) {
            slots.sync();
            log.appendMark(sequence);
            syncJournal(sequence);
            mark = sequence;
        }
        if (changes != null) {
            metadata.write(changes);
            metadata.sync();
            checkpoint = null;
            clock.finish();
        }
    }
}
