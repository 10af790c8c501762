package io.blocklane.internal.server.store.snapshot;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.metadata.Metadata;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Hashes what snapshots contain: the position and the checksum of each block. It reads the map alone. Slots, epochs and
 * sequence numbers play no part, so two stores with the same content get the same digest however they came by it.
 */
public final class ContentDigest {
    /** A hole and a block of zeros read the same. */
    private static final int CHECKSUM_OF_ZEROS =
            BufferSlice.allocate(Block.SIZE).crc32c(0, Block.SIZE);

    private ContentDigest() {}

    /** Returns the digests by id. It scans each family's map once, however many of the snapshots belong to it. */
    public static Map<Long, Long> of(Metadata metadata, List<StoredVolume> snapshots, BooleanSupplier cancelled)
            throws IOException {
        Map<Long, Long> digests = new HashMap<>();
        Map<SnapshotTree, Map<Long, Lineage>> trees = new HashMap<>();
        for (StoredVolume snapshot : snapshots) {
            digests.put(snapshot.spec().id(), 0L);
            // As in Diff, a merge of epochs during the scan leaves a lineage right.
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

    /** A page without data hashes to zero, as one that is not stored does. */
    private static long hash(StoredPage page, Lineage lineage) {
        Layer view = page.seenBy(lineage);
        int[] entries = view.blocks.stream()
                .filter(entry -> view.checksums[entry] != CHECKSUM_OF_ZEROS)
                .toArray();
        HashStream64 hash = Hashing.xxh3_64().hashStream().putLong(page.index());
        for (int entry : entries) {
            hash.putInt(entry).putInt(view.checksums[entry]);
        }
        return entries.length == 0 ? 0 : hash.getAsLong();
    }
}
