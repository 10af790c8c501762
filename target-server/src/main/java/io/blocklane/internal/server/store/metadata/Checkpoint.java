package io.blocklane.internal.server.store.metadata;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The content of one checkpoint. The writer thread fills it and passes it to the thread that writes it, which encodes
 * the {@link CheckpointItem}s.
 */
public final class Checkpoint {
    private final long number;
    private final MetadataBatch changes = new MetadataBatch();
    private final List<List<? extends CheckpointItem>> unencoded = new ArrayList<>();

    public Checkpoint(long number) {
        this.number = number;
    }

    /** The changes that are already encoded. The items' changes are written after these. */
    public MetadataBatch changes() {
        return changes;
    }

    /** Takes over a list of items that are dirty for this checkpoint. */
    public void add(List<? extends CheckpointItem> items) {
        unencoded.add(items);
    }

    /** Returns the whole checkpoint as one batch. */
    public MetadataBatch encode() {
        unencoded.forEach(this::encodeInOrder);
        unencoded.clear();
        return changes;
    }

    /**
     * RocksDB inserts neighbouring keys faster than scattered ones. The sort works on numbers that combine an item's
     * rank with its place in the list, because comparing the items themselves would miss the CPU's caches.
     */
    private void encodeInOrder(List<? extends CheckpointItem> items) {
        int placeBits = Integer.SIZE - Integer.numberOfLeadingZeros(items.size());
        long[] order = new long[items.size()];
        Arrays.setAll(order, place -> items.get(place).rank() << placeBits | place);
        Arrays.sort(order);
        for (long ranked : order) {
            changes.add(items.get((int) (ranked & ((1L << placeBits) - 1))).takeEncoded(number));
        }
    }
}
