package io.blocklane.internal.target.store;

import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * 128 consecutive blocks of a volume, as its newest epoch sees them: each one's slot, checksum, and the sequence number
 * of its last change. The writer changes entries while readers use them; a reader checks afterwards that they held still.
 */
final class MapPage {
    static final int ENTRIES = 128;
    static final int HEAP_BYTES = ENTRIES * (2 * Long.BYTES + Integer.BYTES) + 128;
    /** The slot of a block that reads as zeros. With a sequence number, the entry is a tombstone. */
    static final long HOLE = (1L << 40) - 1;

    private static final long CHANGING = -1;

    final StoredVolume volume;
    final long index;

    volatile @Nullable MapPage nextInBucket;
    boolean referenced = true;

    private final AtomicLongArray sequences = new AtomicLongArray(ENTRIES);
    private final long[] slots = new long[ENTRIES];
    private final int[] checksums = new int[ENTRIES];
    private volatile boolean evicted;
    private long checkpoint;

    MapPage(StoredVolume volume, long index) {
        this.volume = volume;
        this.index = index;
        Arrays.fill(slots, HOLE);
    }

    static long indexOf(long block) {
        return block / ENTRIES;
    }

    static int entryOf(long block) {
        return (int) (block % ENTRIES);
    }

    /** Read this first, then the slot and checksum, and ask {@link #stillHolds} when done with them. */
    long sequence(int entry) {
        long sequence;
        while ((sequence = sequences.get(entry)) == CHANGING) {
            Thread.onSpinWait();
        }
        return sequence;
    }

    long slot(int entry) {
        return slots[entry];
    }

    int checksum(int entry) {
        return checksums[entry];
    }

    boolean stillHolds(int entry, long sequence, long slot) {
        VarHandle.acquireFence();
        return sequences.get(entry) == sequence && slots[entry] == slot;
    }

    void set(int entry, long slot, int checksum, long sequence) {
        sequences.setOpaque(entry, CHANGING);
        VarHandle.storeStoreFence();
        slots[entry] = slot;
        checksums[entry] = checksum;
        sequences.setRelease(entry, sequence);
    }

    /** An evicted page no longer follows the volume. */
    boolean isEvicted() {
        return evicted;
    }

    boolean isPinnedFor(long nextCheckpoint) {
        return checkpoint == nextCheckpoint;
    }

    /** Keeps the page cached until that checkpoint is durable. False if it is too late. */
    synchronized boolean pinFor(long nextCheckpoint) {
        if (!evicted) {
            checkpoint = nextCheckpoint;
        }
        return !evicted;
    }

    synchronized boolean tryEvict(CheckpointClock clock) {
        evicted = clock.isDurable(checkpoint);
        return evicted;
    }

    /** The entries that changed from {@code firstSequence} on, which are those of the epoch that began there. */
    byte[] encodeSince(long firstSequence) {
        Layer layer = new Layer();
        for (int entry = 0; entry < ENTRIES; entry++) {
            if (sequences.get(entry) >= firstSequence) {
                layer.set(entry, slots[entry], checksums[entry], sequences.get(entry));
            }
        }
        return layer.encode();
    }
}
