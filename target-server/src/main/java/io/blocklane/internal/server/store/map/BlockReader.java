package io.blocklane.internal.server.store.map;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.StoreClosedException;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;

/**
 * Reads any range of a volume on the caller's thread, without a lock. Safe for any thread. A poller's reads that need
 * the disk go through {@link QueuedRead} instead.
 */
public final class BlockReader {
    private static final ThreadLocal<BufferSlice> PARTIAL_BLOCK =
            ThreadLocal.withInitial(() -> BufferSlice.allocateAligned(Block.SIZE));

    private final BlockSources sources;
    private final DamageTracker damage;

    public BlockReader(BlockSources sources, DamageTracker damage) {
        this.sources = sources;
        this.damage = damage;
    }

    /** Returns a reader for scrubs. It bypasses all caches, which may hold a good copy of a block that is bad on disk. */
    public BlockReader bypassingCache() {
        return new BlockReader(new BlockSources(sources.map(), null, sources.writeBehind(), sources.slots()), damage);
    }

    /** Reads without waiting for the disk. Returns true only if the whole range was in memory. */
    public boolean tryRead(StoredVolume volume, long offset, int length, BufferSlice into) {
        try {
            return readRange(volume, offset, length, into, false) && !volume.isDeleted();
        } catch (IOException e) {
            return false;
        }
    }

    public VolumeIo.Status read(StoredVolume volume, long offset, int length, BufferSlice into) {
        try {
            readRange(volume, offset, length, into, true);
            // Check after the read: a deleted volume's slots may already have been reused.
            return volume.isDeleted() ? VolumeIo.Status.UNAVAILABLE : VolumeIo.Status.OK;
        } catch (IOException e) {
            return volume.isDeleted() ? VolumeIo.Status.UNAVAILABLE : damaged(volume, e);
        }
    }

    public VolumeIo.Status damaged(StoredVolume volume, IOException cause) {
        if (cause instanceof StoreClosedException) {
            return VolumeIo.Status.UNAVAILABLE;
        }
        damage.found(volume, cause);
        return VolumeIo.Status.DAMAGED;
    }

    private boolean readRange(StoredVolume volume, long offset, int length, BufferSlice into, boolean mayBlock)
            throws IOException {
        for (int done = 0; done < length; ) {
            long block = Block.containing(offset + done);
            int skip = Block.offsetIn(offset + done);
            int whole = skip == 0 ? (length - done) / Block.SIZE : 0;
            if (whole > 0) {
                if (!readBlocks(volume, block, whole, into, done, mayBlock)) {
                    return false;
                }
                done += whole * Block.SIZE;
            } else {
                if (!readBlocks(volume, block, 1, PARTIAL_BLOCK.get(), 0, mayBlock)) {
                    return false;
                }
                int count = Math.min(length - done, Block.SIZE - skip);
                into.put(done, PARTIAL_BLOCK.get(), skip, count);
                done += count;
            }
        }
        return true;
    }

    private boolean readBlocks(StoredVolume volume, long block, int count, BufferSlice into, int at, boolean mayBlock)
            throws IOException {
        if (!mayBlock) {
            return readFromMemory(volume, block, count, into, at);
        }
        BlockRead read = new BlockRead(sources, into);
        for (read.start(volume, block, count, at, true); read.missing() > 0; read.verify(true)) {
            for (int i = 0, run; i < read.missing(); i += run) {
                run = read.runLength(i);
                if (sources.cache() == null) {
                    sources.slots().readFromDisk(read.slot(i), run, into, read.offset(i));
                } else {
                    sources.slots().read(read.slot(i), run, into, read.offset(i));
                }
            }
        }
        return true;
    }

    /** This is the path of every cached read, so it keeps no state, and gives up at the first miss. */
    private boolean readFromMemory(StoredVolume volume, long block, int count, BufferSlice into, int at) {
        MapPage page = null;
        for (int i = 0; i < count; i++) {
            int entry = MapPage.entryOf(block + i);
            if (page == null || entry == 0) {
                page = sources.map().cachedPage(volume, MapPage.indexOf(block + i));
                if (page == null) {
                    return false;
                }
            }
            long sequence = page.sequence(entry);
            long slot = page.slot(entry);
            if (!page.stillHolds(entry, sequence, slot)
                    || !sources.readFromMemory(slot, sequence, into, at + i * Block.SIZE)) {
                return false;
            }
        }
        return true;
    }
}
