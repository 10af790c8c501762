package io.blocklane.internal.server.store;

import io.blocklane.internal.server.common.ThreadOwner;
import io.blocklane.internal.server.store.device.BlockingJobs;
import io.blocklane.internal.server.store.device.WatermarkFile;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.metadata.Checkpoint;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.snapshot.SnapshotReclaimer;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.snapshot.TreeChanges;
import io.blocklane.internal.server.store.snapshot.VolumeTable;
import io.blocklane.internal.server.store.space.SlotAllocator;
import java.io.IOException;

/** The in-memory state of a store, which journal records change and a checkpoint saves. Only the writer changes it. */
record StoreState(
        VolumeTable volumes,
        BlockMap map,
        SlotAllocator allocator,
        SnapshotReclaimer reclaimer,
        TreeChanges treeChanges,
        CheckpointClock clock,
        JournalLog log,
        WatermarkFile watermark,
        BlockingJobs jobs,
        ThreadOwner owner) {
    static StoreState load(
            StoredVolume.Backend store,
            Metadata metadata,
            JournalLog log,
            WatermarkFile watermark,
            BlockingJobs jobs,
            long mapCacheBytes)
            throws IOException {
        ThreadOwner owner = new ThreadOwner("only the writer thread changes a store");
        CheckpointClock clock = new CheckpointClock();
        SlotAllocator allocator = new SlotAllocator(metadata, clock, owner, mapCacheBytes);
        SnapshotReclaimer reclaimer = new SnapshotReclaimer(metadata, allocator, clock, jobs);
        VolumeTable volumes = new VolumeTable(store, metadata, reclaimer, owner);
        return new StoreState(
                volumes,
                new BlockMap(metadata, allocator, reclaimer, clock, owner, mapCacheBytes),
                allocator,
                reclaimer,
                new TreeChanges(volumes, clock),
                clock,
                log,
                watermark,
                jobs,
                owner);
    }

    /**
     * Builds a checkpoint: one atomic metadata write that holds the effect of the journal up to {@code sequence}, so
     * that recovery need not replay that part. The caller must sync the slot files before it writes the checkpoint.
     */
    Checkpoint buildCheckpoint(long sequence) throws IOException {
        owner.check();
        long firstFrame = log.switchFile();
        Checkpoint checkpoint = new Checkpoint(clock.next());
        MetadataBatch changes = checkpoint.changes();
        reclaimer.save(changes);
        map.save(checkpoint);
        allocator.save(checkpoint);
        treeChanges.apply(sequence + 1);
        volumes.save(changes);
        clock.begin();
        changes.putNumber(Keys.of(Keys.CHECKPOINT), sequence).putNumber(Keys.of(Keys.FIRST_FRAME), firstFrame);
        return checkpoint;
    }
}
