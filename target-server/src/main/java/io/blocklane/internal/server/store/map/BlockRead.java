package io.blocklane.internal.server.store.map;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockChecksum;
import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One read of consecutive whole blocks. {@link #start} copies the blocks that are in memory, and notes the map entries
 * of the <em>missing</em> ones. The caller fetches those from the device, and calls {@link #verify}.
 *
 * <p>The read is optimistic, as with a seqlock. The writer may replace a block and reuse its slot at any time, so each
 * map entry is checked again after its slot has been read. If it has changed, the block is still missing.
 */
final class BlockRead {
    private static final int SMALL = 4;

    private final BlockSources sources;
    private final BufferSlice into;
    private @Nullable StoredVolume volume;
    private long firstBlock;
    private int start;

    // For each missing block: its position in the read, and its map entry.
    private int[] positions = new int[SMALL];
    private long[] slots = new long[SMALL];
    private long[] sequences = new long[SMALL];
    private long[] checksums = new long[SMALL];
    private int missing;

    BlockRead(BlockSources sources, BufferSlice into) {
        this.sources = sources;
        this.into = into;
    }

    /**
     * Starts reading blocks to offset {@code at} of the buffer. Returns false if a map page is not cached and the call
     * may not block.
     */
    boolean start(StoredVolume source, long block, int count, int at, boolean mayBlock) throws IOException {
        volume = source;
        firstBlock = block;
        start = at;
        missing = 0;
        for (int position = 0; position < count; position++) {
            if (!lookUp(position, mayBlock)) {
                return false;
            }
        }
        return true;
    }

    private boolean lookUp(int position, boolean mayBlock) throws IOException {
        MapPage page = sources.page(requireNonNull(volume), firstBlock + position, mayBlock);
        if (page == null) {
            return false;
        }
        int entry = MapPage.entryOf(firstBlock + position);
        long sequence;
        long slot;
        long checksum;
        do {
            sequence = page.sequence(entry);
            slot = page.slot(entry);
            checksum = page.checksum(entry);
        } while (!page.stillHolds(entry, sequence, slot));
        if (!sources.readFromMemory(slot, sequence, into, start + position * Block.SIZE)) {
            if (missing == positions.length) {
                grow();
            }
            positions[missing] = position;
            slots[missing] = slot;
            sequences[missing] = sequence;
            checksums[missing++] = checksum;
        }
        return true;
    }

    private void grow() {
        positions = Arrays.copyOf(positions, 2 * missing);
        slots = Arrays.copyOf(slots, 2 * missing);
        sequences = Arrays.copyOf(sequences, 2 * missing);
        checksums = Arrays.copyOf(checksums, 2 * missing);
    }

    /** The number of missing blocks. */
    int missing() {
        return missing;
    }

    long slot(int index) {
        return slots[index];
    }

    /** Where in the buffer a missing block belongs. */
    int offset(int index) {
        return start + positions[index] * Block.SIZE;
    }

    /** How many missing blocks, from this one on, a single transfer can fetch. */
    int runLength(int index) {
        int end = index + 1;
        while (end < missing
                && positions[end] == positions[end - 1] + 1
                && SlotFiles.follows(slots[end], slots[end - 1])) {
            end++;
        }
        return end - index;
    }

    /**
     * Checks the fetched blocks against their checksums, and adds them to the cache. Blocks that were replaced
     * meanwhile are looked up again. Returns false if a map page is not cached and the call may not block.
     */
    boolean verify(boolean mayBlock) throws IOException {
        int fetched = missing;
        missing = 0;
        for (int i = 0; i < fetched; i++) {
            if (!isUnchanged(i, mayBlock)) {
                if (!lookUp(positions[i], mayBlock)) {
                    return false;
                }
            } else if (!BlockChecksum.matches(checksums[i], into, offset(i))) {
                throw new IOException(
                        "the block at offset " + (firstBlock + positions[i]) * Block.SIZE + " fails its checksum");
            } else if (sources.cache() != null) {
                sources.cache().add(slots[i], sequences[i], into, offset(i));
            }
        }
        return true;
    }

    /** An evicted page receives no more changes, so it proves nothing. */
    private boolean isUnchanged(int index, boolean mayBlock) throws IOException {
        long block = firstBlock + positions[index];
        while (true) {
            MapPage page = sources.page(requireNonNull(volume), block, mayBlock);
            if (page == null) {
                return false;
            }
            boolean holds = page.stillHolds(MapPage.entryOf(block), sequences[index], slots[index]);
            if (!page.isEvicted()) {
                return holds;
            }
        }
    }
}
