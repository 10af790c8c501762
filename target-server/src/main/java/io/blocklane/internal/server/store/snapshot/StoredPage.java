package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;

/** One map page of a snapshot tree as the metadata stores it: the encoded layers of all epochs, by layer number. */
public record StoredPage(long index, SortedMap<Long, byte[]> layers) {
    static final long END = Long.MAX_VALUE;

    private static final int LAYERS_PER_BATCH = 64;
    private static final int PAGE_IN_KEY = 1;
    private static final int LAYER_IN_KEY = 2;

    /** Reads the first few stored pages of a range, each with all its layers. Empty if the range has no stored page. */
    static List<StoredPage> batch(Metadata metadata, SnapshotTree tree, long from, long end) throws IOException {
        List<StoredPage> pages = new ArrayList<>();
        int[] layers = {0};
        metadata.scan(Keys.of(Keys.MAP, tree.id, from), Keys.of(Keys.MAP, tree.id, end), (key, value) -> {
            if (pages.isEmpty() || pages.get(pages.size() - 1).index != indexIn(key)) {
                if (layers[0] >= LAYERS_PER_BATCH) {
                    return false;
                }
                pages.add(new StoredPage(indexIn(key), new TreeMap<>()));
            }
            pages.get(pages.size() - 1).layers.put(layerIn(key), value);
            layers[0]++;
            return true;
        });
        return pages;
    }

    public interface Visitor {
        void visit(StoredPage page) throws IOException;
    }

    /**
     * Visits every stored page. No scan is open during a visit, so the visitor may be slow and may use the metadata.
     */
    public static void forEach(Metadata metadata, SnapshotTree tree, Visitor visitor) throws IOException {
        for (List<StoredPage> pages = batch(metadata, tree, 0, END);
                !pages.isEmpty();
                pages = batch(metadata, tree, after(pages), END)) {
            for (StoredPage page : pages) {
                visitor.visit(page);
            }
        }
    }

    static long after(List<StoredPage> batch) {
        return batch.get(batch.size() - 1).index + 1;
    }

    public static long indexIn(byte[] key) {
        return Keys.number(key, PAGE_IN_KEY);
    }

    public static long layerIn(byte[] key) {
        return Keys.number(key, LAYER_IN_KEY);
    }

    /** Merges the layers of a lineage into the view that its volume has of this page. */
    public Layer seenBy(Lineage lineage) {
        Layer view = new Layer();
        layers.forEach((layer, value) -> {
            if (lineage.includes(layer)) {
                Layer.replay(value, view::set);
            }
        });
        return view;
    }

    /**
     * Returns each epoch's entries, with the epoch's layers merged.
     *
     * @param garbage receives the slots left out: those hidden within one epoch, and those of removed epochs
     */
    Map<Epoch, Layer> byEpoch(SnapshotTree tree, LongConsumer garbage) {
        Map<Epoch, Layer> epochs = new HashMap<>();
        layers.forEach((number, value) -> {
            Epoch epoch = tree.epochOfLayer(number);
            Layer merged = epoch == null ? new Layer() : epochs.computeIfAbsent(epoch, unused -> new Layer());
            Layer.forEach(value, (entry, slot, checksum, sequence) -> {
                if (merged.withData.get(entry)) {
                    garbage.accept(merged.slots[entry]);
                }
                merged.set(entry, slot, checksum, sequence);
            });
            if (epoch == null) {
                merged.withData.stream().forEach(entry -> garbage.accept(merged.slots[entry]));
            }
        });
        return epochs;
    }
}
