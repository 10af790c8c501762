package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Finds where a snapshot differs from its base, from the block map alone. Each call returns a bounded part. */
public final class SnapshotDiff {
    private static final int MAX_PAGES = 16_384;
    private static final int MAX_RANGES = 4096;
    private static final long PAGE_BYTES = (long) Layer.ENTRIES * Block.SIZE;

    private final Metadata metadata;
    private final StoredVolume snapshot;
    private final List<Differences.Range> ranges = new ArrayList<>();

    public SnapshotDiff(Metadata metadata, StoredVolume snapshot) {
        this.metadata = metadata;
        this.snapshot = snapshot;
    }

    /**
     * Compares the snapshot with {@code base}, or with zeros if that is null. Comparing slot numbers is enough: while
     * both snapshots exist, they have the same slot only if they share the block.
     */
    public Differences against(@Nullable StoredVolume base, long from) throws IOException {
        if (base != null && base.tree() != snapshot.tree()) {
            throw new IOException(Volumes.UNRELATED + ": make a full backup");
        }
        // These lineages stay valid if epochs are merged meanwhile. A merge moves entries only between layers that a
        // lineage either both includes or both excludes.
        Lineage after = snapshot.lineage();
        Lineage before = base == null ? new Lineage(0, List.of(), List.of()) : base.lineage();
        Differences part =
                search(from, snapshot.tree().pagesBetween(before, after).orElse(null), page -> {
                    if (page.layers().keySet().stream()
                            .anyMatch(layer -> after.includes(layer) != before.includes(layer))) {
                        Layer old = page.seenBy(before);
                        Layer now = page.seenBy(after);
                        collect(
                                page,
                                now,
                                entry -> now.withData.get(entry) != old.withData.get(entry)
                                        || (now.withData.get(entry) && now.slots[entry] != old.slots[entry]));
                    }
                });
        requireAlive(base);
        return part;
    }

    /** Returns the ranges that were written or discarded by changes numbered {@code sequence} or higher. */
    public Differences since(long sequence, long from) throws IOException {
        Lineage lineage = snapshot.lineage();
        return search(from, null, page -> {
            Layer now = page.seenBy(lineage);
            collect(page, now, entry -> now.present.get(entry) && now.sequences[entry] >= sequence);
        });
    }

    /** @param candidates the only pages that need a visit, or null for all */
    private Differences search(long from, @Nullable BitSet candidates, StoredPage.Visitor visitor) throws IOException {
        long next = from / PAGE_BYTES;
        long end = (snapshot.spec().size() - 1) / PAGE_BYTES + 1;
        for (int seen = 0; next < end && seen < MAX_PAGES && ranges.size() < MAX_RANGES; ) {
            long runEnd = end;
            if (candidates != null) {
                int first = next < candidates.length() ? candidates.nextSetBit((int) next) : -1;
                next = first < 0 ? end : Math.min(end, first);
                runEnd = first < 0 ? end : Math.min(end, candidates.nextClearBit(first));
            }
            List<StoredPage> pages = StoredPage.batch(metadata, snapshot.tree(), next, runEnd);
            for (StoredPage page : pages) {
                visitor.visit(page);
            }
            seen += Math.max(1, pages.size());
            next = pages.isEmpty() ? runEnd : StoredPage.after(pages);
        }
        requireAlive(snapshot);
        return new Differences(ranges, next < end ? next * PAGE_BYTES : Differences.END);
    }

    private static void requireAlive(@Nullable StoredVolume volume) throws IOException {
        if (volume != null && volume.isDeleted()) {
            throw new IOException("the snapshot was deleted meanwhile");
        }
    }

    private void collect(StoredPage page, Layer now, IntPredicate differs) {
        long size = snapshot.spec().size();
        for (int first = 0, end; first < Layer.ENTRIES; first = end) {
            end = first + 1;
            long offset = page.index() * PAGE_BYTES + (long) first * Block.SIZE;
            if (offset < size && differs.test(first)) {
                while (end < Layer.ENTRIES && differs.test(end) && now.withData.get(end) == now.withData.get(first)) {
                    end++;
                }
                ranges.add(new Differences.Range(
                        offset,
                        (int) Math.min((long) (end - first) * Block.SIZE, size - offset),
                        !now.withData.get(first)));
            }
        }
    }
}
