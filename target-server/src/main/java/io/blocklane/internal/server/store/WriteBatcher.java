package io.blocklane.internal.server.store;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.journal.Completions;
import io.blocklane.internal.server.store.journal.Journal;
import io.blocklane.internal.server.store.journal.Syncer;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Turns requests into staged {@link Journal} records, and commits them in batches. A write to part of a block becomes a
 * read-modify-write of the whole block. Writer thread only.
 *
 * <p>When a request is acknowledged depends on the durability that it needs:
 *
 * <ul>
 *   <li>a write-back write or discard, as soon as its batch is committed;
 *   <li>a durable discard, or a durable write small enough to carry its payload inline, once the journal is synced;
 *   <li>a larger durable write, or a flush, after a payload sync (see {@link Syncer}).
 * </ul>
 */
final class WriteBatcher {
    private final Journal journal;
    private final BlockMap map;
    private final BlockReader reader;
    private final Syncer syncer;
    private final Headroom headroom;
    private final SpaceLimiter capacity;
    private final StoreHealth health;
    private final BufferSlice merged = BufferSlice.allocate(Block.SIZE);
    private final List<VolumeIo> writeBack = new ArrayList<>();
    private final List<VolumeIo> awaitingJournalSync = new ArrayList<>();
    private final List<VolumeIo> awaitingPayloadSync = new ArrayList<>();
    private boolean holdsFlushes;

    WriteBatcher(
            Journal journal,
            BlockMap map,
            BlockReader reader,
            Syncer syncer,
            Headroom headroom,
            SpaceLimiter capacity,
            StoreHealth health) {
        this.capacity = capacity;
        this.journal = journal;
        this.map = map;
        this.reader = reader;
        this.syncer = syncer;
        this.headroom = headroom;
        this.health = health;
    }

    void add(VolumeIo io) {
        StoredVolume volume = (StoredVolume) io.volume();
        // A full disk fails a whole batch. Discards and flushes must still succeed then, so they do not share a batch
        // with writes.
        boolean isFlush = io.op() == Op.FLUSH;
        if (io.op() == Op.DISCARD
                || isFlush != holdsFlushes
                || journal.isFull()
                || capacity.isNear()
                || readsStagedBlocks(volume, io)) {
            commit();
        }
        holdsFlushes = isFlush;
        Status status = volume.accepts(io) ? tryStage(volume, io) : Status.UNAVAILABLE;
        if (status != Status.OK) {
            Completions.complete(io, status);
        } else if (isFlush || io.mustBeDurable()) {
            (needsOnlyJournalSync(io) ? awaitingJournalSync : awaitingPayloadSync).add(io);
        } else {
            writeBack.add(io);
        }
        // A discard can dirty thousands of map pages. Commit it now, so that the writer counts those pages before it
        // takes more requests.
        if (io.op() == Op.DISCARD) {
            commit();
        }
    }

    private boolean readsStagedBlocks(StoredVolume volume, VolumeIo io) {
        long end = io.offset() + io.length();
        return (io.readsOldContent() || Block.offsetIn(io.offset()) != 0 || Block.offsetIn(end) != 0)
                && journal.touches(volume, Block.containing(io.offset()), Block.containing(end - 1));
    }

    private static boolean needsOnlyJournalSync(VolumeIo io) {
        return switch (io.op()) {
            case DISCARD -> io.mustBeDurable();
            case FLUSH -> false;
            default -> io.mustBeDurable() && io.length() <= Journal.MAX_INLINE_BYTES;
        };
    }

    private Status tryStage(StoredVolume volume, VolumeIo io) {
        if (io.length() == 0) {
            return Status.OK;
        }
        try {
            if (io.op() == Op.DISCARD) {
                map.preloadWritten(volume, Block.containing(io.offset()), blocksTouched(io));
            } else {
                map.preload(volume, Block.containing(io.offset()), blocksTouched(io));
            }
        } catch (IOException e) {
            return reader.damaged(volume, e);
        } catch (RuntimeException | Error e) {
            health.fail(e);
            return Status.UNAVAILABLE;
        }
        try {
            if (io.op() != Op.DISCARD
                    && !(isWithinLimit(volume, io) && headroom.admit(blocksTouched(io) * Block.SIZE))) {
                return Status.NO_SPACE;
            }
            journal.beginChange();
            Status status;
            try {
                status = stage(volume, io);
            } catch (NoSpaceException e) {
                health.noteNoSpace();
                status = Status.NO_SPACE;
            }
            if (status != Status.OK) {
                journal.abandonChange();
            }
            return status;
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
            return Status.UNAVAILABLE;
        }
    }

    /** At the space limit, a volume can still overwrite blocks that it does not share, and write zeros. */
    private boolean isWithinLimit(StoredVolume volume, VolumeIo io) throws IOException {
        return !capacity.isNear()
                || capacity.hasRoomFor(map.countUnowned(volume, Block.containing(io.offset()), blocksTouched(io)))
                || (io.op() == Op.WRITE && io.data().isZero(0, io.length()));
    }

    private static int blocksTouched(VolumeIo io) {
        return (int) (Block.containing(io.offset() + io.length() - 1) - Block.containing(io.offset()) + 1);
    }

    private Status stage(StoredVolume volume, VolumeIo io) throws IOException {
        // The part of the last block beyond the volume's end is always zeros. So a discard that reaches the end can
        // treat that block as whole, and need not read it.
        int slack = io.op() == Op.DISCARD
                        && io.offset() + io.length() == volume.spec().size()
                ? Block.SIZE - 1
                : 0;
        for (int done = 0; done < io.length(); ) {
            long block = Block.containing(io.offset() + done);
            int skip = Block.offsetIn(io.offset() + done);
            int whole = skip == 0 && !io.readsOldContent() ? (io.length() - done + slack) / Block.SIZE : 0;
            if (whole == 0) {
                int count = Math.min(io.length() - done, Block.SIZE - skip);
                boolean replacesTail = io.op() == Op.WRITE
                        && skip == 0
                        && io.offset() + io.length() == volume.spec().size();
                merged.zero(0, replacesTail ? Block.SIZE : 0);
                Status old = replacesTail ? Status.OK : reader.read(volume, block * Block.SIZE, Block.SIZE, merged);
                if (old != Status.OK) {
                    return old;
                }
                if (!io.mergeInto(merged, skip, done, count)) {
                    return Status.MISCOMPARE;
                }
                journal.stageBlocks(volume, block, 1, merged, 0, needsOnlyJournalSync(io));
                done += count;
            } else {
                if (io.op() == Op.DISCARD) {
                    journal.stageHole(volume, block, whole);
                } else {
                    journal.stageBlocks(volume, block, whole, io.data(), done, needsOnlyJournalSync(io));
                }
                done += whole * Block.SIZE;
            }
        }
        return Status.OK;
    }

    void commit() {
        Status status = logBatch();
        Completions.completeAll(writeBack, status);
        if (status == Status.OK && !awaitingPayloadSync.isEmpty()) {
            syncer.completeAfterPayloadSync(awaitingPayloadSync);
            awaitingPayloadSync.clear();
        }
        if (status == Status.OK && !awaitingJournalSync.isEmpty()) {
            syncer.completeAfterJournalSync(awaitingJournalSync);
            awaitingJournalSync.clear();
        }
        Completions.completeAll(awaitingJournalSync, status);
        Completions.completeAll(awaitingPayloadSync, status);
    }

    private Status logBatch() {
        if (!health.isOk()) {
            return Status.UNAVAILABLE;
        }
        try {
            journal.commit();
            return Status.OK;
        } catch (NoSpaceException e) {
            health.noteNoSpace();
            return Status.NO_SPACE;
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
            return Status.UNAVAILABLE;
        }
    }
}
