package io.blocklane.internal.server.store.map;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.WriteBehind;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The places from which a block can be read, in the order in which they are tried. */
public record BlockSources(BlockMap map, BlockCache.@Nullable Share cache, WriteBehind writeBehind, SlotDevice slots) {
    /** Copies a block if that needs no disk access. The block cache and the write-behind buffer hold only good data, so no checksum is needed. */
    boolean readFromMemory(long slot, long sequence, BufferSlice into, int at) {
        if (slot == Layer.HOLE) {
            into.zero(at, Block.SIZE);
            return true;
        }
        return (cache != null && cache.read(slot, sequence, into, at)) || writeBehind.read(slot, sequence, into, at);
    }

    /** Without permission to block, returns null if the page is not cached. */
    @Nullable
    MapPage page(StoredVolume volume, long block, boolean mayBlock) throws IOException {
        long index = MapPage.indexOf(block);
        return mayBlock ? map.page(volume, index) : map.cachedPage(volume, index);
    }
}
