package io.blocklane.internal.target.store;

import java.io.IOException;

/** What the journal's records change, and a checkpoint saves. */
record StoreState(VolumeTable volumes, BlockMap map, SlotAllocator allocator, CheckpointClock clock) {
    static StoreState load(Store store, Metadata metadata, long mapCacheBytes) throws IOException {
        CheckpointClock clock = new CheckpointClock();
        SlotAllocator allocator = new SlotAllocator(metadata, clock);
        return new StoreState(
                new VolumeTable(store, metadata),
                new BlockMap(metadata, allocator, clock, mapCacheBytes),
                allocator,
                clock);
    }

    /** Folds the journal up to {@code sequence} into one atomic write. Sync the slots before writing it. */
    Changes checkpoint(long sequence) {
        Changes changes = new Changes();
        map.save(changes);
        allocator.save(changes);
        volumes.save(changes);
        clock.begin();
        return changes.putNumber(Keys.CHECKPOINT, sequence)
                .deleteRange(Keys.of(Keys.JOURNAL), Keys.of(Keys.JOURNAL, sequence + 1));
    }
}
