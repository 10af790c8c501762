package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.store.metadata.CheckpointItem;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import org.jspecify.annotations.Nullable;

/** An allocation group: 16 MiB of consecutive slots, the unit in which the free-space bitmaps are cached and stored. */
public final class AllocationGroup extends CheckpointItem {
    static final int SLOTS = 4096;

    final int index;
    /** Slots that the map points to. This is what a checkpoint stores. */
    final SlotBitmap owned;
    /** Slots that may not be handed out: owned, being written, or replaced by a change that is not yet durable. */
    final SlotBitmap busy;

    int busyCount;

    AllocationGroup(int index, byte @Nullable [] stored) {
        this.index = index;
        byte[] bits = stored == null ? new byte[0] : stored;
        owned = new SlotBitmap(bits);
        busy = new SlotBitmap(bits);
        busyCount = busy.count(0, SLOTS);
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

    /** Returns the start of the first run of that many free slots between {@code bit} and {@code end}, or {@link #SLOTS}. */
    int findFreeRun(int bit, int end, int length) {
        for (int first = busy.find(bit, end, false); first + length <= end; ) {
            int obstacle = busy.find(first, first + length, true);
            if (obstacle == first + length) {
                return first;
            }
            first = busy.find(obstacle, end, false);
        }
        return SLOTS;
    }

    /** The length of the run of free slots that starts at {@code bit}, counted no further than {@code limit}. */
    int freeRunFrom(int bit, int limit) {
        return busy.find(bit, Math.min(SLOTS, bit + limit), true) - bit;
    }

    @Override
    protected long rank() {
        return index;
    }

    @Override
    protected MetadataBatch.Change encode() {
        byte[] key = Keys.of(Keys.ALLOCATION_GROUP, index);
        byte[] bits = owned.encode();
        return bits.length == 0 ? new MetadataBatch.Change.Delete(key) : new MetadataBatch.Change.Put(key, bits);
    }
}
