package io.blocklane.internal.server.store;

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
final class SpaceLimiter {
    private static final Logger LOG = LoggerFactory.getLogger(SpaceLimiter.class);

    /** More blocks than one batch of writes can hold. */
    private static final int NEAR_BLOCKS = 8 * Volume.MAX_TRANSFER / Block.SIZE;

    private final SlotAllocator allocator;
    private final Headroom headroom;
    private final SpaceAccounting accounts;
    private volatile SpaceLimit limit = SpaceLimit.DEFAULT;
    private boolean warned;

    SpaceLimiter(StoreState state, Headroom headroom) {
        this.headroom = headroom;
        allocator = state.allocator();
        accounts = new SpaceAccounting(state.volumes());
    }

    void limit(SpaceLimit next) {
        limit = next;
    }

    /**
     * Whether the limit is so close that staged writes, which are not counted yet, could affect {@link #hasRoomFor}.
     */
    boolean isNear() {
        return !hasRoomFor(NEAR_BLOCKS);
    }

    boolean hasRoomFor(int newBlocks) {
        long bytes = limit.bytes();
        return bytes == 0 || newBlocks == 0 || (allocator.ownedSlots() + newBlocks) * Block.SIZE <= bytes;
    }

    PoolSpace describe() {
        return PoolSpace.of(
                allocator.ownedSlots() * Block.SIZE, accounts.reclaimingBytes(), headroom.availableBytes(), limit);
    }

    /** Logs each crossing of the warning threshold. Writer thread only. */
    void logThresholdCrossing() {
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
