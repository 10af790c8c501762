package io.blocklane.internal.server.store.device;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BlockCacheTest {
    private static final int SETS = 64;
    private static final int BLOCKS = SETS * (CacheSegment.BYTES_PER_SET / Block.SIZE);

    private final BlockCache cache = new BlockCache((long) SETS * CacheSegment.BYTES_PER_SET);
    private final BlockCache.Share share = cache.newShare();
    private final BufferSlice block = BufferSlice.allocate(Block.SIZE);

    /** Reads as a store does, and returns the number of hits. */
    private int read(long firstSlot, int count) {
        int hits = 0;
        for (long slot = firstSlot; slot < firstSlot + count; slot++) {
            if (share.read(slot, 1, block, 0)) {
                assertThat(block.buffer().getLong(0)).isEqualTo(slot);
                hits++;
            } else {
                block.buffer().putLong(0, slot);
                share.add(slot, 1, block, 0);
            }
        }
        return hits;
    }

    @Test
    void aBlockIsFoundOnlyUnderItsOwnStoreSlotAndSequenceNumber() {
        read(0, 1);
        assertThat(share.read(0, 1, block, 0)).isTrue();
        assertThat(share.read(0, 2, block, 0)).isFalse();
        assertThat(share.read(SETS, 1, block, 0)).isFalse();
        assertThat(Stream.generate(cache::newShare).limit(10L * SETS)).noneMatch(other -> other.read(0, 1, block, 0));
    }

    @Test
    void consecutiveSlotsFillTheWholeCache() {
        read(0, BLOCKS);
        assertThat(read(0, BLOCKS)).isEqualTo(BLOCKS);
    }

    @Test
    void aScanLeavesTheBlocksThatAreReadRepeatedly() {
        read(0, BLOCKS / 2);
        read(0, BLOCKS / 2);
        read(BLOCKS, 4 * BLOCKS);
        assertThat(read(0, BLOCKS / 2)).isGreaterThan(BLOCKS / 2 * 9 / 10);
    }

    @Test
    void aFullCacheTakesABlockAtItsSecondRead() {
        read(0, BLOCKS);
        read(BLOCKS, SETS);
        // A ghost is only one byte, so a few blocks pass for ones that have been offered before.
        assertThat(read(BLOCKS, SETS)).isLessThan(SETS / 10);
        assertThat(read(BLOCKS, SETS)).isEqualTo(SETS);
    }

    @Test
    void blocksThatAreNoLongerReadMakeRoom() {
        read(0, BLOCKS);
        read(0, BLOCKS);
        for (int round = 0; round < 40; round++) {
            read(BLOCKS, BLOCKS / 2);
        }
        assertThat(read(BLOCKS, BLOCKS / 2)).isEqualTo(BLOCKS / 2);
    }

    @Test
    void aReadThatRacesWithAReplacementIsAMissAndNeverAMixture() {
        List<CompletableFuture<Integer>> threads = IntStream.range(0, 3)
                .mapToObj(thread -> CompletableFuture.supplyAsync(() -> race(thread), task -> new Thread(task).start()))
                .toList();
        assertThat(threads.stream().mapToInt(CompletableFuture::join).sum()).isPositive();
    }

    /** Keeps replacing and reading one slot, whose content tells its sequence number. Returns the number of hits. */
    private int race(int seed) {
        BufferSlice own = BufferSlice.allocate(Block.SIZE);
        Random random = new Random(seed);
        int hits = 0;
        for (int i = 0; i < 200_000; i++) {
            long sequence = 1L + random.nextInt(2);
            if (share.read(0, sequence, own, 0)) {
                if (own.buffer().getLong(0) != sequence || own.buffer().getLong(Block.SIZE - Long.BYTES) != sequence) {
                    throw new AssertionError("a hit has returned another block's bytes");
                }
                hits++;
            } else {
                own.buffer().putLong(0, sequence).putLong(Block.SIZE - Long.BYTES, sequence);
                share.add(0, sequence, own, 0);
            }
        }
        return hits;
    }
}
