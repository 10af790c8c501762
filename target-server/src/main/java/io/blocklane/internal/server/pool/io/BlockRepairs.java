package io.blocklane.internal.server.pool.io;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.pool.drive.DriveVolume;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes the right content into the slots of damaged blocks, which repairs every volume and snapshot that shares them. */
public final class BlockRepairs {
    private static final Logger LOG = LoggerFactory.getLogger(BlockRepairs.class);
    private static final long LOG_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final AtomicLong LAST_LOGGED = new AtomicLong(System.nanoTime() - LOG_INTERVAL_NANOS);

    private BlockRepairs() {}

    /** Returns the offsets of the blocks that it has repaired. A content that fails the block's checksum is left out. */
    static List<Long> inPlace(DriveVolume copy, Map<Long, byte[]> contents) {
        if (contents.isEmpty()) {
            return List.of();
        }
        long id = copy.spec().id();
        try {
            List<Long> repaired = copy.drive().callBriefly(store -> {
                List<Long> offsets = new ArrayList<>();
                for (Map.Entry<Long, byte[]> block : contents.entrySet()) {
                    if (store.replicaAccess().rewrite(id, block.getKey(), block::getValue)) {
                        offsets.add(block.getKey());
                    }
                }
                store.replicaAccess().flush();
                return offsets;
            });
            if (!repaired.isEmpty() && System.nanoTime() - LAST_LOGGED.get() >= LOG_INTERVAL_NANOS) {
                LAST_LOGGED.set(System.nanoTime());
                LOG.warn(
                        "Repaired damaged blocks on {} from their other copy",
                        copy.drive().path());
            }
            return repaired;
        } catch (IOException e) {
            LOG.debug(
                    "Blocks on {} cannot be repaired in place: {}", copy.drive().path(), e.getMessage());
            return List.of();
        }
    }

    /**
     * Repairs blocks that a scrub has found damaged on the drive itself, where a read may still find them intact in a
     * cache. Returns those that are intact on the drive now.
     *
     * @param offsets in ascending order, and within one transfer of each other
     */
    public static Set<Long> onDisk(PooledVolume volume, OpenDrive drive, List<Long> offsets) throws IOException {
        long id = volume.spec().id();
        long start = offsets.get(0);
        long end = Math.min(
                offsets.get(offsets.size() - 1) + Volume.PHYSICAL_BLOCK,
                volume.spec().size());
        if (end > start && drive.find(id).orElse(null) instanceof DriveVolume copy) {
            try (VolumeLock lock = volume.lock(start, (int) (end - start))) {
                lock.held().join();
                BufferSlice range = BufferSlice.allocate((int) (end - start));
                // Where the read fails, the buffer holds something that fails the block's checksum.
                var unused = CopyReconciler.ofThisThread().read(volume, start, range.length(), range);
                Map<Long, byte[]> contents = new TreeMap<>();
                offsets.stream().filter(offset -> offset < end).forEach(offset -> {
                    byte[] content = new byte[(int) Math.min(Volume.PHYSICAL_BLOCK, end - offset)];
                    range.buffer().get((int) (offset - start), content);
                    contents.put(offset, content);
                });
                inPlace(copy, contents);
            }
        }
        return drive.call(store -> {
            Set<Long> intact = new HashSet<>();
            for (long offset : offsets) {
                if (!store.replicaAccess().isDamagedOnDisk(id, offset)) {
                    intact.add(offset);
                }
            }
            return intact;
        });
    }
}
