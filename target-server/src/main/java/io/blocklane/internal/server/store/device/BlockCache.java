package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A cache of blocks that have passed their checksum, outside the Java heap. All stores of a server share one. Safe for
 * any thread: a hit takes no lock and allocates nothing.
 *
 * <p>A block is known by its store, its slot, and the sequence number of the change that wrote it. What such a key
 * stands for never changes, so nothing ever has to be invalidated.
 *
 * <p>The cache is set-associative. Consecutive slots map to consecutive {@link CacheSegment sets}, so that slots up to
 * the cache's size never compete for a place, and a run of slots lies in contiguous memory.
 */
public final class BlockCache {
    private static final int SLOT_BITS = 40;
    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    private final int sets;
    private final AtomicReferenceArray<@Nullable CacheSegment> segments;
    private final AtomicLong stores = new AtomicLong();
    private volatile boolean outOfMemory;

    /** Memory is taken from the machine only as the cache fills. */
    public BlockCache(long bytes) {
        sets = (int) Math.max(1, bytes / CacheSegment.BYTES_PER_SET);
        segments = new AtomicReferenceArray<>((sets - 1) / CacheSegment.MAX_SETS + 1);
    }

    /** Returns a share of the cache for a store that has just been opened. It sees no other share's blocks. */
    public Share newShare() {
        return new Share(stores.incrementAndGet() << SLOT_BITS);
    }

    /** One store's view of the cache. */
    public final class Share {
        private final long store;

        private Share(long store) {
            this.store = store;
        }

        /** Copies the block if it is cached. After a miss, that part of {@code into} holds anything. */
        public boolean read(long slot, long sequence, BufferSlice into, int at) {
            int set = setOf(slot);
            CacheSegment segment = segments.get(set / CacheSegment.MAX_SETS);
            return segment != null && segment.read(set % CacheSegment.MAX_SETS, store | slot, sequence, into, at);
        }

        public void add(long slot, long sequence, BufferSlice from, int at) {
            int set = setOf(slot);
            CacheSegment segment = segments.get(set / CacheSegment.MAX_SETS);
            if (segment != null) {
                segment.add(set % CacheSegment.MAX_SETS, store | slot, sequence, from, at);
            } else if (!outOfMemory && allocate(set / CacheSegment.MAX_SETS)) {
                add(slot, sequence, from, at);
            }
        }

        /** Each lap of slots starts at a set of its own, so that slots at a regular stride do not share a set. */
        private int setOf(long slot) {
            long start = ((store | slot / sets) * GOLDEN_RATIO) >>> Integer.SIZE;
            return (int) ((start + slot) % sets);
        }
    }

    private synchronized boolean allocate(int segment) {
        try {
            if (segments.get(segment) == null) {
                segments.set(
                        segment,
                        new CacheSegment(Math.min(CacheSegment.MAX_SETS, sets - segment * CacheSegment.MAX_SETS)));
            }
            return true;
        } catch (IOException e) {
            outOfMemory = true;
            LoggerFactory.getLogger(BlockCache.class)
                    .warn("The block cache stays smaller than store.block-cache: {}", e.getMessage());
            return false;
        }
    }
}
