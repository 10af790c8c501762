package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Compares the slots that the block map points to with the stored free-space map. */
public final class FreeSpaceAudit {
    private final Consumer<String> problems;

    /** The slots that the block map points to, by allocation group. Takes 32 MiB of heap for each TiB stored. */
    private final Map<Integer, BitSet> mapped = new HashMap<>();

    public FreeSpaceAudit(Consumer<String> problems) {
        this.problems = problems;
    }

    public void claim(long slot) {
        BitSet group = mapped.computeIfAbsent(AllocationGroup.of(slot), unused -> new BitSet(AllocationGroup.SLOTS));
        if (group.get(AllocationGroup.bitOf(slot))) {
            problems.accept("slot " + slot + " has two owners");
        }
        group.set(AllocationGroup.bitOf(slot));
    }

    /** Call it after every slot of the block map has been claimed. */
    public void compareWith(Metadata metadata) throws IOException {
        AllocationSummary summary = new AllocationSummary(metadata);
        mapped.keySet().forEach(summary::cover);
        for (int index = 0; index < summary.size(); index++) {
            AllocationGroup group = new AllocationGroup(index, metadata.get(Keys.of(Keys.ALLOCATION_GROUP, index)));
            if (group.owned.count(0, AllocationGroup.SLOTS) != summary.owned(index)) {
                problems.accept("allocation group " + index + " has other slots than its summary counts");
            }
            BitSet wrong = mapped.getOrDefault(index, new BitSet());
            BitSet owned = BitSet.valueOf(group.owned.encode());
            wrong.xor(owned);
            wrong.stream()
                    .forEach(bit -> problems.accept(
                            "slot " + group.slot(bit) + (owned.get(bit) ? " is leaked" : " is in use, and also free")));
        }
    }

    /** The highest slot in use of each slot file, according to the stored free-space map. */
    public static List<Long> lastOwnedSlots(Metadata metadata) throws IOException {
        AllocationSummary summary = new AllocationSummary(metadata);
        SortedMap<Integer, Integer> lastGroups = new TreeMap<>();
        for (int group = 0; group < summary.size(); group++) {
            if (summary.owned(group) > 0) {
                lastGroups.put(SlotFiles.fileOf((long) group * AllocationGroup.SLOTS), group);
            }
        }
        List<Long> slots = new ArrayList<>();
        for (int index : lastGroups.values()) {
            AllocationGroup group = new AllocationGroup(index, metadata.get(Keys.of(Keys.ALLOCATION_GROUP, index)));
            slots.add(
                    group.slot(Math.max(0, BitSet.valueOf(group.owned.encode()).length() - 1)));
        }
        return slots;
    }
}
