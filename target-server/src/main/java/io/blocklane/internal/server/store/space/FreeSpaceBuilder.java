package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import java.util.SortedMap;
import java.util.TreeMap;

/** Builds a free-space map from nothing, for metadata that has lost its own. */
public final class FreeSpaceBuilder {
    private final SortedMap<Integer, AllocationGroup> groups = new TreeMap<>();

    public boolean isOwned(long slot) {
        return groupOf(slot).owned.count(AllocationGroup.bitOf(slot), AllocationGroup.bitOf(slot) + 1) > 0;
    }

    public void own(long slot) {
        groupOf(slot).owned.set(AllocationGroup.bitOf(slot), AllocationGroup.bitOf(slot) + 1, true);
    }

    private AllocationGroup groupOf(long slot) {
        return groups.computeIfAbsent(AllocationGroup.of(slot), index -> new AllocationGroup(index, null));
    }

    public void save(MetadataBatch changes) {
        AllocationSummary summary = new AllocationSummary();
        groups.forEach((index, group) -> {
            summary.cover(index);
            summary.addOwned(index, group.owned.count(0, AllocationGroup.SLOTS));
            summary.setUnpunched(index, group.owned.count(0, AllocationGroup.SLOTS) < AllocationGroup.SLOTS);
            changes.put(Keys.of(Keys.ALLOCATION_GROUP, index), group.owned.encode());
        });
        summary.save(changes);
    }
}
