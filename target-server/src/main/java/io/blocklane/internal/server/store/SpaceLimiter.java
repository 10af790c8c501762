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

/** The limit on what all volumes may store, and the warning before it. */
final class SpaceLimiter {
    private static final Logger LOG = LoggerFactory.getLogger(SpaceLimiter.class);

    /** More than a batch can hold. */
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

    /** Whether what is staged could make a difference to {@link #hasRoomFor}. */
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

    /** Logs each crossing of the threshold. For the writer. */
    void watch() {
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
