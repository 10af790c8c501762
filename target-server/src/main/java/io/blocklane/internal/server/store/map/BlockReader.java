package io.blocklane.internal.server.store.map;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.device.StoreClosedException;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The read path: reads blocks and verifies their checksums, without a lock. Safe for any thread.
 *
 * <p>Reads are optimistic, as with a seqlock. The writer may replace a block and reuse its slot at any time, so the
 * reader checks the map entry again after reading the slot, and retries if the entry has changed.
 */
public final class BlockReader {

    private static final int WOULD_BLOCK = -1;

    /** Per-thread buffers, shared by all stores in the process. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Scratch(BufferSlice partialBlock, long[] sequences, int[] checksums) {}

    private static final ThreadLocal<Scratch> SCRATCH = ThreadLocal.withInitial(
            () -> new Scratch(BufferSlice.allocate(Block.SIZE), new long[Layer.ENTRIES], new int[Layer.ENTRIES]));

    private final BlockMap map;
    private final SlotDevice slots;
    private final DamageTracker damage;
    private final boolean fromDisk;

    public BlockReader(BlockMap map, SlotDevice slots, DamageTracker damage) {
        this(map, slots, damage, false);
    }

    private BlockReader(BlockMap map, SlotDevice slots, DamageTracker damage, boolean fromDisk) {
        this.fromDisk = fromDisk;
        this.map = map;
        this.slots = slots;
        this.damage = damage;
    }

    /**
     * Returns a reader for scrubs. It bypasses the page cache, which may hold a good copy of a block that is bad on
     * disk.
     */
    public BlockReader bypassingCache() {
        return new BlockReader(map, slots, damage, true);
    }

    /** Reads without waiting for the disk. Returns true only if the whole range was cached and passed its checksums. */
    public boolean tryRead(StoredVolume volume, long offset, int length, BufferSlice into) {
        try {
            return readRange(volume, offset, length, into, false) && !volume.isDeleted();
        } catch (IOException e) {
            return false;
        }
    }

    public Status read(StoredVolume volume, long offset, int length, BufferSlice into) {
        try {
            readRange(volume, offset, length, into, true);
            // Check after the read: a deleted volume's slots may already have been reused.
            return volume.isDeleted() ? Status.UNAVAILABLE : Status.OK;
        } catch (IOException e) {
            return volume.isDeleted() ? Status.UNAVAILABLE : damaged(volume, e);
        }
    }

    public Status damaged(StoredVolume volume, IOException cause) {
        if (cause instanceof StoreClosedException) {
            return Status.UNAVAILABLE;
        }
        damage.found(volume, cause);
        return Status.DAMAGED;
    }

    private boolean readRange(StoredVolume volume, long offset, int length, BufferSlice into, boolean mayBlock)
            throws IOException {
        for (int done = 0; done < length; ) {
            long block = Block.containing(offset + done);
            int skip = Block.offsetIn(offset + done);
            boolean whole = skip == 0 && length - done >= Block.SIZE;
            int blocks = whole
                    ? readRun(volume, block, (length - done) / Block.SIZE, into, done, mayBlock)
                    : readRun(volume, block, 1, SCRATCH.get().partialBlock(), 0, mayBlock);
            if (blocks == WOULD_BLOCK) {
                return false;
            }
            if (whole) {
                done += blocks * Block.SIZE;
            } else if (blocks > 0) {
                int count = Math.min(length - done, Block.SIZE - skip);
                into.put(done, SCRATCH.get().partialBlock(), skip, count);
                done += count;
            }
        }
        return true;
    }

    /**
     * Reads a run of blocks that lie in consecutive slots, or are all holes. Returns the number of leading blocks whose
     * map entries did not change during the read, which may be 0, or {@link #WOULD_BLOCK}.
     */
    private int readRun(StoredVolume volume, long block, int wanted, BufferSlice into, int at, boolean mayBlock)
            throws IOException {
        MapPage page = page(volume, block, mayBlock);
        if (page == null) {
            return WOULD_BLOCK;
        }
        int first = MapPage.entryOf(block);
        long slot = page.slot(first);
        Scratch noted = SCRATCH.get();
        int count = noteRun(noted, page, first, slot, Math.min(wanted, Layer.ENTRIES - first));
        if (slot == Layer.HOLE) {
            into.zero(at, count * Block.SIZE);
            return count;
        }
        if (fromDisk) {
            slots.readFromDisk(slot, count, into, at);
        } else if (mayBlock) {
            slots.read(slot, count, into, at);
        } else if (!slots.tryRead(slot, count, into, at)) {
            return WOULD_BLOCK;
        }
        int stable = countStable(noted, page, first, slot, count);
        while (page.isEvicted()) {
            page = page(volume, block, mayBlock);
            if (page == null) {
                return WOULD_BLOCK;
            }
            stable = countStable(noted, page, first, slot, stable);
        }
        for (int i = 0; i < stable; i++) {
            if (into.crc32c(at + i * Block.SIZE, Block.SIZE) != noted.checksums()[i]) {
                throw new IOException("the block at offset " + (block + i) * Block.SIZE + " fails its checksum");
            }
        }
        return stable;
    }

    private @Nullable MapPage page(StoredVolume volume, long block, boolean mayBlock) throws IOException {
        long index = MapPage.indexOf(block);
        return mayBlock ? map.page(volume, index) : map.cachedPage(volume, index);
    }

    private static int noteRun(Scratch noted, MapPage page, int first, long slot, int limit) {
        for (int i = 0; i < limit; i++) {
            noted.sequences()[i] = page.sequence(first + i);
            noted.checksums()[i] = page.checksum(first + i);
            boolean continues = slot == Layer.HOLE
                    ? page.slot(first + i) == Layer.HOLE
                    : page.slot(first + i) == slot + i && (i == 0 || (slot + i) % SlotFiles.SLOTS_PER_FILE != 0);
            if (!continues) {
                return i;
            }
        }
        return limit;
    }

    private static int countStable(Scratch noted, MapPage page, int first, long slot, int count) {
        int stable = 0;
        while (stable < count && page.stillHolds(first + stable, noted.sequences()[stable], slot + stable)) {
            stable++;
        }
        return stable;
    }
}
