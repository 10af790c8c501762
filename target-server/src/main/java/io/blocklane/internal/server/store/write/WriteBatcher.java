package io.blocklane.internal.server.store.write;

import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.journal.ChangeRecords;
import io.blocklane.internal.server.store.journal.Journal;
import io.blocklane.internal.server.store.journal.Syncer;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.Completions;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Commits staged changes to the {@link Journal} in batches, and has their requests acknowledged. Writer thread only.
 *
 * <p>When a request is acknowledged depends on the durability that it needs:
 *
 * <ul>
 *   <li>a write-back write or discard, as soon as its batch is committed;
 *   <li>a durable change that the journal holds in full, such as an inline write or an aligned discard, once the
 *       journal is synced;
 *   <li>a durable change whose payload is only in its slots, or a flush, after a payload sync (see {@link Syncer}).
 * </ul>
 */
public final class WriteBatcher {
    private final Journal journal;
    private final Syncer syncer;
    private final StoreHealth health;
    private final List<VolumeIo> writeBack = new ArrayList<>();
    private final List<VolumeIo> awaitingJournalSync = new ArrayList<>();
    private final List<VolumeIo> awaitingPayloadSync = new ArrayList<>();

    /** Flushes do not depend on the batch, so they are kept apart: a full disk that fails the batch spares them. */
    private final List<VolumeIo> flushes = new ArrayList<>();

    private boolean writeBackAcknowledged;

    public WriteBatcher(Journal journal, Syncer syncer, StoreHealth health) {
        this.journal = journal;
        this.syncer = syncer;
        this.health = health;
    }

    void addFlush(VolumeIo flush) {
        flushes.add(flush);
    }

    /** Commits the batch if it changes any of these blocks, so that the block map shows their latest content. */
    void commitIfTouching(StoredVolume volume, long firstBlock, long lastBlock) {
        if (journal.touches(volume, firstBlock, lastBlock)) {
            commit();
        }
    }

    boolean canInline(int blocks) {
        return journal.canInline(blocks);
    }

    /**
     * The request may be completed before this returns, so the caller must not touch its {@link PendingWrite} again.
     */
    void add(VolumeIo io, ChangeRecords change) {
        // A discard must succeed on a full disk, so it shares no batch with writes. It can also dirty thousands of map
        // pages, which the writer has to count before it takes more requests.
        boolean alone = io.op() == VolumeIo.Op.DISCARD;
        if (alone || !journal.hasRoomFor(change)) {
            commit();
        }
        journal.add((StoredVolume) io.volume(), change);
        if (!io.mustBeDurable()) {
            writeBack.add(io);
        } else {
            (change.reliesOnSlots() ? awaitingPayloadSync : awaitingJournalSync).add(io);
        }
        if (alone) {
            commit();
        }
    }

    public void commit() {
        VolumeIo.Status status = logBatch();
        writeBackAcknowledged |= !writeBack.isEmpty();
        Completions.completeAll(writeBack, status);
        if (status != VolumeIo.Status.OK) {
            Completions.completeAll(awaitingJournalSync, status);
            Completions.completeAll(awaitingPayloadSync, status);
        }
        if (!awaitingJournalSync.isEmpty()) {
            syncer.completeAfterJournalSync(awaitingJournalSync);
            awaitingJournalSync.clear();
        }
        if (!flushes.isEmpty()) {
            awaitingPayloadSync.addAll(flushes);
            flushes.clear();
        }
        if (!awaitingPayloadSync.isEmpty()) {
            syncer.completeAfterPayloadSync(awaitingPayloadSync);
            awaitingPayloadSync.clear();
        }
    }

    /** Returns whether a write-back request has been acknowledged since the last call. */
    boolean takeWriteBackAcknowledged() {
        boolean any = writeBackAcknowledged;
        writeBackAcknowledged = false;
        return any;
    }

    private VolumeIo.Status logBatch() {
        try {
            if (health.isOk()) {
                long before = journal.committedSequence();
                boolean syncWillFollow = writeBack.isEmpty();
                journal.commit(syncWillFollow);
                if (journal.committedSequence() != before) {
                    syncer.requestWriteBehindIfDue();
                }
                return VolumeIo.Status.OK;
            }
        } catch (NoSpaceException e) {
            health.noteNoSpace();
            return VolumeIo.Status.NO_SPACE;
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
        }
        journal.clear();
        return VolumeIo.Status.UNAVAILABLE;
    }
}
