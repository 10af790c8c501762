package io.blocklane.internal.server.store.snapshot;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockChecksum;
import io.blocklane.internal.server.store.metadata.Metadata;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Hashes the content of snapshots from the block map alone, using each block's position and checksum. Slots, epochs and
 * sequence numbers play no part, so equal content has the same digest in any store, whatever its history.
 */
public final class ContentDigest {
    /** Blocks with this checksum are left out of the hash, because a block of zeros reads the same as a hole. */
    private static final int CHECKSUM_OF_ZEROS =
            BufferSlice.allocate(Block.SIZE).crc32c(0, Block.SIZE);

    private ContentDigest() {}

    /** Returns the digests by id. Each tree's map is scanned once, however many of the snapshots belong to the tree. */
    public static Map<Long, Long> of(Metadata metadata, List<StoredVolume> snapshots, BooleanSupplier cancelled)
            throws IOException {
        Map<Long, Long> digests = new HashMap<>();
        Map<SnapshotTree, Map<Long, Lineage>> trees = new HashMap<>();
        for (StoredVolume snapshot : snapshots) {
            digests.put(snapshot.spec().id(), 0L);
            // As in SnapshotDiff, the lineage stays valid even if epochs are merged during the scan.
            trees.computeIfAbsent(snapshot.tree(), unused -> new HashMap<>())
                    .put(snapshot.spec().id(), snapshot.lineage());
        }
        for (Map.Entry<SnapshotTree, Map<Long, Lineage>> tree : trees.entrySet()) {
            StoredPage.forEach(metadata, tree.getKey(), page -> {
                if (cancelled.getAsBoolean()) {
                    throw new InterruptedIOException("the digest is no longer needed");
                }
                Map<List<Long>, Long> byVisibleLayers = new HashMap<>();
                tree.getValue().forEach((id, lineage) -> {
                    List<Long> visible = page.layers().keySet().stream()
                            .filter(lineage::includes)
                            .toList();
                    digests.merge(
                            id, byVisibleLayers.computeIfAbsent(visible, unused -> hash(page, lineage)), Long::sum);
                });
            });
        }
        if (snapshots.stream().anyMatch(StoredVolume::isDeleted)) {
            throw new IOException("a snapshot was deleted meanwhile");
        }
        return digests;
    }

    /** A page without data hashes to zero, so that it equals a page that is not stored at all. */
    private static long hash(StoredPage page, Lineage lineage) {
        Layer view = page.seenBy(lineage);
        // The CRC32 is left out, because one replica may have a block from format 1, which has none.
        int[] entries = view.withData.stream()
                .filter(entry -> BlockChecksum.crc32c(view.checksums[entry]) != CHECKSUM_OF_ZEROS)
                .toArray();
        HashStream64 hash = Hashing.xxh3_64().hashStream().putLong(page.index());
        for (int entry : entries) {
            hash.putInt(entry).putInt(BlockChecksum.crc32c(view.checksums[entry]));
        }
        return entries.length == 0 ? 0 : hash.getAsLong();
    }
}
