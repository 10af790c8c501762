package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.store.metadata.CheckpointItem;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** An allocation group: 16 MiB of consecutive slots, the unit in which the free-space bitmaps are cached and stored. */
public final class AllocationGroup extends CheckpointItem {
    static final int SLOTS = 4096;

    final int index;
    /** Slots that the map points to. This is what a checkpoint stores. */
    final BitSet owned = new BitSet(SLOTS);
    /** Slots that may not be handed out: owned, being written, or replaced by a change that is not yet durable. */
    final BitSet busy = new BitSet(SLOTS);

    int busyCount;

    AllocationGroup(int index, byte @Nullable [] stored) {
        this.index = index;
        if (stored != null) {
            owned.or(BitSet.valueOf(stored));
            busy.or(owned);
            busyCount = busy.cardinality();
        }
    }

    public static int of(long slot) {
        return (int) (slot / SLOTS);
    }

    static int bitOf(long slot) {
        return (int) (slot % SLOTS);
    }

    long slot(int bit) {
        return (long) index * SLOTS + bit;
    }

    /** The length of the run of free slots that {@code bit} lies in. */
    int freeRunAround(int bit) {
        return endOfFreeRun(bit) - busy.previousSetBit(bit) - 1;
    }

    /** The length of the run of free slots that starts at {@code bit}, counted no further than {@code limit}. */
    int freeRunFrom(int bit, int limit) {
        int count = 0;
        while (count < limit && bit + count < SLOTS && !busy.get(bit + count)) {
            count++;
        }
        return count;
    }

    /** The end of the run of free slots that starts at {@code bit}. */
    int endOfFreeRun(int bit) {
        int end = busy.nextSetBit(bit);
        return end < 0 ? SLOTS : end;
    }

    /** Counts the slots of a range that are set in {@link #owned} or {@link #busy}. */
    static int countIn(BitSet slots, int bit, int count) {
        int set = 0;
        for (int i = bit; i < bit + count; i++) {
            set += slots.get(i) ? 1 : 0;
        }
        return set;
    }

    @Override
    protected MetadataBatch.Change encode() {
        byte[] key = Keys.of(Keys.ALLOCATION_GROUP, index);
        return owned.isEmpty()
                ? new MetadataBatch.Change.Delete(key)
                : new MetadataBatch.Change.Put(key, owned.toByteArray());
    }
}
