package io.blocklane.internal.server.store.map;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.store.device.BlockChecksum;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.CheckpointItem;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.MapEntries;
import io.blocklane.internal.server.store.snapshot.OwnLayer;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.BitSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The cached map of 128 consecutive blocks of a volume, merged from all layers of its lineage. Each entry has the
 * block's slot, its checksum, and the sequence number of its last change.
 *
 * <p>Each entry works as a seqlock. The writer thread changes entries while readers use them, and a reader checks
 * afterwards, with {@link #stillHolds}, that the entry did not change.
 */
public final class MapPage extends CheckpointItem implements MapEntries {
    public static final int HEAP_BYTES = Layer.ENTRIES * (2 * Long.BYTES + Integer.BYTES) + 136;

    /** Once its deltas would exceed this size, a stored layer is replaced by a single one. */
    private static final int MAX_STORED_BYTES = 2 * Layer.MAX_DELTA_BYTES;

    private static final long CHANGING = -1;
    private static final int SLOT_HIGH_BITS = 8;
    private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

    final StoredVolume volume;
    final long index;

    volatile @Nullable MapPage nextInBucket;
    boolean referenced = true;

    /**
     * Two adjacent words per entry, so that they share a CPU cache line. The first holds the sequence number and
     * the slot's high bits, and the second the slot's low bits and the CRC32C.
     */
    private final long[] words = new long[2 * Layer.ENTRIES];

    /** The CRC32 of each entry, for which the two words have no room. */
    private final int[] crc32s = new int[Layer.ENTRIES];

    private volatile boolean evicted;
    // What the next checkpoint saves: a bit for each changed entry, and the layer that the changes belong to.
    private long changedLow;
    private long changedHigh;
    private @Nullable OwnLayer layer;

    /** An estimate of the stored layer's size. It only decides when to replace the layer. */
    private int storedBytes;

    MapPage(StoredVolume volume, long index) {
        this.volume = volume;
        this.index = index;
        for (int entry = 0; entry < Layer.ENTRIES; entry++) {
            words[2 * entry] = Layer.HOLE >>> Integer.SIZE;
            words[2 * entry + 1] = Layer.HOLE << Integer.SIZE;
        }
    }

    public static long indexOf(long block) {
        return block / Layer.ENTRIES;
    }

    public static int entryOf(long block) {
        return (int) (block % Layer.ENTRIES);
    }

    /** Returns the entry's sequence number. Read it before the slot and checksum, then check {@link #stillHolds}. */
    @Override
    public long sequence(int entry) {
        long head;
        while ((head = (long) WORD.getAcquire(words, 2 * entry)) == CHANGING) {
            Thread.onSpinWait();
        }
        return head >>> SLOT_HIGH_BITS;
    }

    /**
     * Returns the entry's slot. It retries during a change, since a torn value could look like a hole or another slot.
     */
    @Override
    public long slot(int entry) {
        while (true) {
            long head = (long) WORD.getAcquire(words, 2 * entry);
            long tail = (long) WORD.getAcquire(words, 2 * entry + 1);
            if (head != CHANGING && head == (long) WORD.getAcquire(words, 2 * entry)) {
                return (long) Byte.toUnsignedInt((byte) head) << Integer.SIZE | tail >>> Integer.SIZE;
            }
            Thread.onSpinWait();
        }
    }

    @Override
    public long checksum(int entry) {
        return BlockChecksum.of((int) words[2 * entry + 1], crc32s[entry]);
    }

    public boolean stillHolds(int entry, long sequence, long slot) {
        VarHandle.acquireFence();
        return sequence(entry) == sequence && slot(entry) == slot;
    }

    boolean hasBlockIn(int first, int end) {
        return IntStream.range(first, end).anyMatch(entry -> slot(entry) != Layer.HOLE);
    }

    /** Lays a stored layer over the entries, while the page is being loaded. */
    void load(byte[] storedLayer) {
        Layer.replay(storedLayer, this::set);
        storedBytes = storedLayer.length;
    }

    /** The page must be pinned for the next checkpoint. */
    void change(int entry, long slot, long checksum, long sequence) {
        if (entry < Long.SIZE) {
            changedLow |= 1L << entry;
        } else {
            changedHigh |= 1L << (entry - Long.SIZE);
        }
        set(entry, slot, checksum, sequence);
    }

    private void set(int entry, long slot, long checksum, long sequence) {
        WORD.setOpaque(words, 2 * entry, CHANGING);
        // A reader that sees the new CRC32 must also see that the entry is changing.
        VarHandle.storeStoreFence();
        crc32s[entry] = BlockChecksum.crc32(checksum);
        WORD.setRelease(
                words, 2 * entry + 1, slot << Integer.SIZE | Integer.toUnsignedLong(BlockChecksum.crc32c(checksum)));
        WORD.setRelease(words, 2 * entry, sequence << SLOT_HIGH_BITS | slot >>> Integer.SIZE);
    }

    /** An evicted page no longer receives the volume's changes, so a reader must look the page up again. */
    boolean isEvicted() {
        return evicted;
    }

    /** Keeps the page cached until that checkpoint is durable. Returns false if the page was already evicted. */
    @SuppressWarnings("ReferenceEquality") // a different instance only causes an assignment
    synchronized boolean pinFor(long nextCheckpoint) {
        if (!evicted) {
            markDirty(nextCheckpoint);
            OwnLayer own = volume.ownLayer();
            // Assigning a reference in a long-lived object makes the garbage collector scan the memory around it.
            if (layer != own) {
                layer = own;
            }
        }
        return !evicted;
    }

    synchronized boolean tryEvict(CheckpointClock clock) {
        evicted = isSaved(clock);
        return evicted;
    }

    synchronized void requireWholeLayer() {
        storedBytes = MAX_STORED_BYTES;
    }

    @Override
    protected long rank() {
        return (volume.spec().id() << Integer.SIZE) + index;
    }

    @Override
    protected MetadataBatch.Change encode() {
        OwnLayer own = requireNonNull(layer);
        BitSet changed = BitSet.valueOf(new long[] {changedLow, changedHigh});
        byte[] delta = Layer.encodeDelta(changed, this);
        changedLow = 0;
        changedHigh = 0;
        storedBytes += delta.length;
        if (storedBytes <= MAX_STORED_BYTES && changed.cardinality() < Layer.ENTRIES) {
            return new MetadataBatch.Change.Append(own.keyToStore(index), delta);
        }
        BitSet owned = new BitSet(Layer.ENTRIES);
        for (int entry = 0; entry < Layer.ENTRIES; entry++) {
            owned.set(entry, sequence(entry) >= own.firstSequence());
        }
        byte[] whole = Layer.encodeDelta(owned, this);
        storedBytes = whole.length;
        return new MetadataBatch.Change.Put(own.keyToStore(index), whole);
    }
}
