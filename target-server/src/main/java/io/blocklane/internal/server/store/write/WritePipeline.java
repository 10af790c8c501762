package io.blocklane.internal.server.store.write;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.store.device.BlockingJobs;
import io.blocklane.internal.server.store.device.DataPath;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.journal.ChangeRecords;
import io.blocklane.internal.server.store.journal.Journal;
import io.blocklane.internal.server.store.journal.Syncer;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.snapshot.TreeChanges;
import io.blocklane.internal.server.store.space.SlotAllocator;
import io.blocklane.internal.server.volume.Completions;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The writer thread's part of the write path. The disk reads and direct writes that a change needs are left to other
 * threads, so that one change does not hold up the others. A change takes these steps, and skips those that are already
 * done:
 *
 * <ol>
 *   <li>It waits in the {@link WriteOrder} for earlier changes of the same blocks, and for the checkpoint of
 *       any snapshot, resize, rollback or deletion that affects its volume.
 *   <li>If its map pages are not cached, a blocking job reads them.
 *   <li>It gets slots, and the {@link Stager} writes its payload and builds its records. The writer does that itself if
 *       it can without waiting, and leaves it to a blocking job otherwise. For most writes of hosts, a poller has
 *       already done it (see {@link PollerWrites}).
 *   <li>The {@link WriteBatcher} commits it.
 * </ol>
 */
public final class WritePipeline {
    public static final int MAX_BATCH = 128;

    /** Ends a batch of large writes early, so that the first of them does not wait for the last. */
    public static final int MAX_BATCH_BYTES = 4 << 20;

    /** What the pipeline uses of its store. */
    public record Parts(
            BlockMap map,
            SlotAllocator allocator,
            TreeChanges treeChanges,
            BlockReader reader,
            SpaceLimiter capacity,
            BlockingJobs jobs,
            StoreHealth health) {}

    private final BlockMap map;
    private final SlotAllocator allocator;
    private final TreeChanges treeChanges;
    private final BlockReader reader;
    private final SpaceLimiter capacity;
    private final BlockingJobs jobs;
    private final StoreHealth health;
    private final Stager stager;
    private final InlinePolicy inline;
    private final WriteBatcher batcher;
    private final Syncer syncer;
    private final boolean direct;
    private final WriteOrder order = new WriteOrder();
    private final List<PendingWrite> paused = new ArrayList<>();

    /** Holds the records that the writer builds itself, so that no request keeps a buffer for inline payload. */
    private final ChangeRecords ownRecords = new ChangeRecords();

    public WritePipeline(
            Parts parts, Stager stager, InlinePolicy inline, Journal journal, Syncer syncer, DataPath path) {
        map = parts.map();
        allocator = parts.allocator();
        treeChanges = parts.treeChanges();
        reader = parts.reader();
        capacity = parts.capacity();
        jobs = parts.jobs();
        health = parts.health();
        this.stager = stager;
        this.inline = inline;
        this.syncer = syncer;
        batcher = new WriteBatcher(journal, syncer, health);
        direct = path.isDirect();
    }

    /**
     * Returns a change that was held and can go on, for the caller to pass to {@link #advance} or {@link
     * #finishUnapplied}.
     */
    public @Nullable PendingWrite nextReady() {
        return order.nextReady();
    }

    public boolean hasReady() {
        return order.hasReady();
    }

    public boolean isIdle() {
        return order.isEmpty();
    }

    /** Resumes the writes that a tree change has paused, once its checkpoint is durable or cannot be written. */
    public void resumePaused() {
        if (!paused.isEmpty() && (!treeChanges.isSaving() || syncer.isOutOfSpace() || !health.isOk())) {
            paused.forEach(order::resume);
            paused.clear();
        }
    }

    /** Takes a new or a resumed request as far as it can go now. */
    public void advance(PendingWrite write) {
        if (write.io.op() == VolumeIo.Op.FLUSH && write.volume().accepts(write.io)) {
            batcher.addFlush(write.io);
        } else if (write.hasPlaceInOrder || order.admit(write)) {
            try {
                takeNextStep(write);
            } catch (IOException | RuntimeException | Error e) {
                finishUnapplied(write, statusOf(e));
            }
        }
    }

    public void commitBatch() {
        batcher.commit();
    }

    /** Returns whether a write-back request has been acknowledged since the last call. */
    public boolean takeWriteBackAcknowledged() {
        return batcher.takeWriteBackAcknowledged();
    }

    private void takeNextStep(PendingWrite write) throws IOException {
        StoredVolume volume = write.volume();
        if (!volume.accepts(write.io)) {
            finishUnapplied(write, VolumeIo.Status.UNAVAILABLE);
        } else if (write.status != VolumeIo.Status.OK || write.io.length() == 0) {
            finishUnapplied(write, write.status);
        } else if (treeChanges.pauses(volume)) {
            pause(write);
        } else if (!write.prefetchHandled && !map.isReadyToChange(volume, write.firstBlock(), write.blocks())) {
            order.hold(write);
            write.prefetchHandled = true;
            jobs.read(() -> prefetch(write), () -> order.resume(write));
        } else if (write.staged) {
            addToBatch(write, write.records);
        } else {
            stage(write);
        }
    }

    private void pause(PendingWrite write) {
        if (syncer.isOutOfSpace()) {
            finishUnapplied(write, VolumeIo.Status.NO_SPACE);
        } else {
            order.hold(write);
            paused.add(write);
        }
    }

    private void prefetch(PendingWrite write) {
        try {
            map.prefetch(write.volume(), write.firstBlock(), write.blocks(), write.isDiscard());
        } catch (IOException e) {
            write.status = reader.damaged(write.volume(), e);
        }
    }

    private void stage(PendingWrite write) throws IOException {
        int slots = write.slotsNeeded();
        // If the write has its slots already, its poller's transfer has failed, and a full disk may be the cause.
        boolean diskMayBeFull = true;
        if (write.slots.total() < slots) {
            diskMayBeFull = !capacity.diskHasRoomFor(slots);
            if (diskMayBeFull && !write.isDiscard()) {
                finishUnapplied(write, VolumeIo.Status.NO_SPACE);
                return;
            }
            allocator.take(slots, write.slots);
        }
        if (write.readsOldContent()) {
            batcher.commitIfTouching(write.volume(), write.firstBlock(), write.lastBlock());
        }
        // With direct I/O, an inline write is acknowledged before its slot is written. So nothing is inlined while
        // writing the slot could fail for lack of space.
        boolean inlined = inline.wantsInline(write)
                && batcher.canInline(slots)
                && !(direct && (diskMayBeFull || health.hasJustLackedSpace()));
        if (direct && slots > 0 && !inlined) {
            // A direct write waits for the disk, which the writer thread must not do.
            stageInBackground(write);
            return;
        }
        VolumeIo.Status status = stager.stage(write, ownRecords, inlined ? Stager.Mode.INLINE : Stager.Mode.CACHED);
        if (status == null) {
            // The old content has to be read from the disk first.
            stageInBackground(write);
        } else if (status == VolumeIo.Status.OK) {
            addToBatch(write, ownRecords);
        } else {
            finishUnapplied(write, status);
        }
    }

    private void stageInBackground(PendingWrite write) {
        order.hold(write);
        Runnable job = () -> {
            try {
                write.status = requireNonNull(stager.stage(write, write.records, Stager.Mode.BLOCKING));
                write.staged = true;
            } catch (IOException e) {
                write.status = statusOf(e);
            }
        };
        if (write.readsOldContent()) {
            jobs.read(job, () -> order.resume(write));
        } else {
            jobs.write(job, () -> order.resume(write));
        }
    }

    private void addToBatch(PendingWrite write, ChangeRecords records) throws IOException {
        VolumeIo.Status status = checkMap(write);
        if (status != VolumeIo.Status.OK) {
            finishUnapplied(write, status);
            return;
        }
        allocator.releaseRest(write.slots);
        inline.count(write);
        order.release(write);
        batcher.add(write.io, records);
    }

    /**
     * Looks at the map before the change is logged, so that a damaged page fails only this change and not the store.
     */
    private VolumeIo.Status checkMap(PendingWrite write) {
        try {
            if (write.isDiscard()) {
                map.preloadWritten(write.volume(), write.firstBlock(), write.blocks());
                return VolumeIo.Status.OK;
            }
            map.preload(write.volume(), write.firstBlock(), write.blocks());
            return isWithinLimit(write) ? VolumeIo.Status.OK : VolumeIo.Status.NO_SPACE;
        } catch (IOException e) {
            return reader.damaged(write.volume(), e);
        }
    }

    /** At the space limit, a volume can still overwrite blocks that it does not share, and write zeros. */
    private boolean isWithinLimit(PendingWrite write) throws IOException {
        if (!capacity.isNear()) {
            return true;
        }
        batcher.commit();
        return capacity.limitAllows(map.countUnowned(write.volume(), write.firstBlock(), write.blocks()))
                || (write.io.op() == VolumeIo.Op.WRITE && write.io.data().isZero(0, write.io.length()));
    }

    /** Ends a request without changing the volume, and frees its slots. */
    public void finishUnapplied(PendingWrite write, VolumeIo.Status status) {
        write.slots.rewind();
        try {
            allocator.releaseRest(write.slots);
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
            write.slots.clear();
        }
        order.release(write);
        Completions.complete(write.io, status);
    }

    /** A full disk fails one request. Any other error fails the store. Safe for any thread. */
    private VolumeIo.Status statusOf(Throwable failure) {
        if (failure instanceof NoSpaceException) {
            health.noteNoSpace();
            return VolumeIo.Status.NO_SPACE;
        }
        health.fail(failure);
        return VolumeIo.Status.UNAVAILABLE;
    }
}
