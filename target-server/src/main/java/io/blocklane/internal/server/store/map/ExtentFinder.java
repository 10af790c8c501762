package io.blocklane.internal.server.store.map;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.util.Set;

/** Finds the extent at an offset: the run of blocks that all hold data, or are all holes. */
public final class ExtentFinder {
    private ExtentFinder() {}

    public static VolumeIo.Extent find(BlockMap map, StoredVolume volume, VolumeIo io) throws IOException {
        long first = Block.containing(io.offset());
        long end = Block.containing(io.offset() + io.length() - 1) + 1;
        Set<Long> written = map.writtenPages(volume, first, end);
        boolean hole = isHole(map, volume, first);
        long block = first + 1;
        while (block < end) {
            if (hole && !written.contains(MapPage.indexOf(block))) {
                block = (MapPage.indexOf(block) + 1) * Layer.ENTRIES;
            } else if (isHole(map, volume, block) == hole) {
                block++;
            } else {
                break;
            }
        }
        return new VolumeIo.Extent((int) Math.min(block * Block.SIZE - io.offset(), io.length()), hole);
    }

    private static boolean isHole(BlockMap map, StoredVolume volume, long block) throws IOException {
        return map.page(volume, MapPage.indexOf(block)).slot(MapPage.entryOf(block)) == Layer.HOLE;
    }
}
