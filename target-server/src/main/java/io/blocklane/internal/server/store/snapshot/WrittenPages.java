package io.blocklane.internal.server.store.snapshot;

import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Remembers which map pages each recent {@link Layer} has, so that the difference between two snapshots is found
 * without a scan of the whole block map. The map's keys are ordered by page, and cannot answer that.
 *
 * <p>This is only a cache in memory. It knows a layer only if it has seen all of the layer's life: nothing from before
 * the store was opened, and nothing that it has evicted. Any thread may call it.
 */
final class WrittenPages {
    /** At one bit for each page, this covers layers that span 64 TiB in all. */
    private static final long BUDGET_BYTES = 16 << 20;

    private static final int BYTES_PER_LAYER = 160;

    private record LayerId(long tree, long layer) {}

    private final long budget;
    /** The layer that was used least recently comes first, and is evicted first. */
    private final Map<LayerId, BitSet> pagesByLayer = new LinkedHashMap<>(16, 0.75f, true);

    private long bytes;

    WrittenPages() {
        this(BUDGET_BYTES);
    }

    WrittenPages(long budget) {
        this.budget = budget;
    }

    /** Starts to follow a layer that has no pages yet. A new tree may have the id of one that is gone. */
    synchronized void begin(long tree, long layer) {
        LayerId id = new LayerId(tree, layer);
        forget(id);
        BitSet pages = new BitSet(0);
        pagesByLayer.put(id, pages);
        bytes += bytesOf(pages);
        evict();
    }

    /** Must be called before a page of a layer is stored. */
    synchronized void note(long tree, long layer, long page) {
        LayerId id = new LayerId(tree, layer);
        BitSet pages = pagesByLayer.get(id);
        if (pages == null) {
            return;
        }
        if (page / Byte.SIZE >= budget) {
            forget(id);
            return;
        }
        bytes -= bytesOf(pages);
        pages.set((int) page);
        bytes += bytesOf(pages);
        evict();
    }

    /** Returns the pages that any of the layers may have, or nothing if one of the layers is not known. */
    synchronized Optional<BitSet> of(long tree, Collection<Long> layers) {
        BitSet union = new BitSet();
        for (long layer : layers) {
            BitSet pages = pagesByLayer.get(new LayerId(tree, layer));
            if (pages == null) {
                return Optional.empty();
            }
            union.or(pages);
        }
        return Optional.of(union);
    }

    synchronized void forget(long tree, long layer) {
        forget(new LayerId(tree, layer));
    }

    private void forget(LayerId id) {
        BitSet pages = pagesByLayer.remove(id);
        bytes -= pages == null ? 0 : bytesOf(pages);
    }

    private void evict() {
        while (bytes > budget) {
            forget(pagesByLayer.keySet().iterator().next());
        }
    }

    private static long bytesOf(BitSet pages) {
        return BYTES_PER_LAYER + (long) pages.size() / Byte.SIZE;
    }
}
