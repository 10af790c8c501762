package io.blocklane.internal.server.store.metadata;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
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

    /** Returns the whole checkpoint as one batch. The items are sorted by key, which RocksDB inserts faster. */
    public MetadataBatch encode() {
        unencoded.stream()
                .flatMap(List::stream)
                .map(item -> item.takeEncoded(number))
                .sorted(Comparator.comparing(MetadataBatch.Change::key, Arrays::compareUnsigned))
                .forEachOrdered(changes.list()::add);
        unencoded.clear();
        return changes;
    }
}
