package io.blocklane.internal.server.store;

import java.io.IOException;

/** What the journal's records change, and a checkpoint saves. */
record StoreState(
        VolumeTable volumes,
        BlockMap map,
        SlotAllocator allocator,
        Sweeper sweeper,
        Restructuring restructuring,
        CheckpointClock clock,
        JournalLog log,
        WatermarkFile watermark) {
    static StoreState load(Store store, Metadata metadata, JournalLog log, WatermarkFile watermark, long mapCacheBytes)
            throws IOException {
        CheckpointClock clock = new CheckpointClock();
        SlotAllocator allocator = new SlotAllocator(metadata, clock);
        Sweeper sweeper = new Sweeper(metadata, allocator, clock);
        VolumeTable volumes = new VolumeTable(store, metadata, sweeper);
        return new StoreState(
                volumes,
                new BlockMap(metadata, allocator, sweeper, clock, mapCacheBytes),
                allocator,
                sweeper,
                new Restructuring(volumes, clock),
                clock,
                log,
                watermark);
    }

    /** Folds the journal up to {@code sequence} into one atomic write. Sync the slots before writing it. */
    Changes checkpoint(long sequence) {
        Changes changes = new Changes();
        sweeper.save(changes);
        map.save(changes);
        allocator.save(changes);
        restructuring.apply(sequence + 1);
        volumes.save(changes);
        clock.begin();
        return changes.putNumber(Keys.CHECKPOINT, sequence).putNumber(Keys.FIRST_FRAME, log.turn());
    }
}
