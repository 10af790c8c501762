package io.blocklane.internal.server.store.write;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.store.snapshot.SpaceAccounting;
import io.blocklane.internal.server.store.space.SlotAllocator;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.Volume;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Enforces the limit on the total space that volumes may use, and warns when usage nears it. */
public final class SpaceLimiter {
    private static final Logger LOG = LoggerFactory.getLogger(SpaceLimiter.class);

    /** More blocks than one batch of writes can hold. */
    private static final int NEAR_BLOCKS =
            (WritePipeline.MAX_BATCH_BYTES + 2 * Volume.MAX_TRANSFER) / Block.SIZE + 2 * WritePipeline.MAX_BATCH;

    private final SlotAllocator allocator;
    private final Headroom headroom;
    private final SpaceAccounting accounts;
    private volatile SpaceLimit limit = SpaceLimit.DEFAULT;
    private volatile long lastAvailable;
    private boolean warned;

    public SpaceLimiter(SlotAllocator allocator, SpaceAccounting accounts, Headroom headroom) {
        this.headroom = headroom;
        this.allocator = allocator;
        this.accounts = accounts;
        lastAvailable = headroom.availableBytes();
    }

    public void limit(SpaceLimit next) {
        limit = next;
    }

    /**
     * Whether the limit is so close that staged writes, which are not counted yet, could affect {@link #limitAllows}.
     */
    boolean isNear() {
        return !limitAllows(NEAR_BLOCKS);
    }

    /** Whether the disk has room for a write's payload. */
    boolean diskHasRoomFor(int blocks) {
        return headroom.admit(blocks * Block.SIZE);
    }

    boolean limitAllows(int newBlocks) {
        long bytes = limit.bytes();
        return bytes == 0 || newBlocks == 0 || (allocator.ownedSlots() + newBlocks) * Block.SIZE <= bytes;
    }

    public long usedBytes() {
        return allocator.ownedSlots() * Block.SIZE;
    }

    public PoolSpace describe() {
        lastAvailable = headroom.availableBytes();
        return describeRecent();
    }

    /** As {@link #describe}, but with the disk's free space as last seen, so that a hung disk cannot block the call. */
    public PoolSpace describeRecent() {
        return PoolSpace.of(usedBytes(), accounts.reclaimingBytes(), lastAvailable, limit);
    }

    /** The part of {@link #describe} whose cost does not grow with the number of volumes. */
    public long availableBytes() {
        lastAvailable = headroom.availableBytes();
        return recentAvailableBytes();
    }

    public long recentAvailableBytes() {
        return PoolSpace.of(usedBytes(), 0, lastAvailable, limit).available();
    }

    /** Logs each crossing of the warning threshold. Writer thread only. */
    public void logThresholdCrossing() {
        PoolSpace space = describe();
        if (space.warning() && !warned) {
            LOG.warn(
                    "The volumes take over {}% of the room that they have: see `blocklane space`", space.warnPercent());
        } else if (warned && !space.warning()) {
            LOG.info("The volumes take under {}% of their room again", space.warnPercent());
        }
        warned = space.warning();
    }
}
