package io.blocklane.internal.target.store;

import io.blocklane.internal.target.volume.Volumes;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Compares two snapshots by their maps alone: while both exist, they have the same slot only if they share the block. */
final class Diff {
    private static final int PAGES_PER_SIGN_OF_LIFE = 16_384;

    private Diff() {}

    static void run(Metadata metadata, StoredVolume snapshot, @Nullable StoredVolume base, Volumes.DiffVisitor visitor)
            throws IOException {
        if (base != null && base.family() != snapshot.family()) {
            throw new IOException("the two snapshots have no history in common: make a full backup");
        }
        // Merges leave these right: they move entries only between layers that both have, or both lack.
        Lineage after = snapshot.lineage();
        Lineage before = base == null ? new Lineage(0, List.of(), List.of()) : base.lineage();
        AtomicLong pages = new AtomicLong();
        StoredPage.forEach(metadata, snapshot.family(), page -> {
            long offset = page.index() * MapPage.ENTRIES * Block.SIZE;
            if (pages.incrementAndGet() % PAGES_PER_SIGN_OF_LIFE == 0) {
                visitor.differs(Math.min(offset, snapshot.spec().size()), 0, true);
            }
            requireBoth(snapshot, base);
            if (page.layers().keySet().stream().anyMatch(layer -> after.includes(layer) != before.includes(layer))) {
                compare(
                        page.seenBy(before),
                        page.seenBy(after),
                        offset,
                        snapshot.spec().size(),
                        visitor);
            }
        });
        requireBoth(snapshot, base);
    }

    private static void requireBoth(StoredVolume snapshot, @Nullable StoredVolume base) throws IOException {
        if (snapshot.isDeleted() || (base != null && base.isDeleted())) {
            throw new IOException("the snapshot was deleted meanwhile");
        }
    }

    private static void compare(Layer before, Layer after, long pageOffset, long size, Volumes.DiffVisitor visitor)
            throws IOException {
        IntPredicate differs = entry -> after.blocks.get(entry) != before.blocks.get(entry)
                || (after.blocks.get(entry) && after.slots[entry] != before.slots[entry]);
        for (int first = 0, end; first < MapPage.ENTRIES; first = end) {
            end = first + 1;
            long offset = pageOffset + (long) first * Block.SIZE;
            if (offset < size && differs.test(first)) {
                while (end < MapPage.ENTRIES && differs.test(end) && after.blocks.get(end) == after.blocks.get(first)) {
                    end++;
                }
                visitor.differs(
                        offset,
                        (int) Math.min((long) (end - first) * Block.SIZE, size - offset),
                        !after.blocks.get(first));
            }
        }
    }
}
