package io.blocklane.internal.server.store.snapshot;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/**
 * A <em>layer</em> holds the entries that one epoch has changed in one map page. The metadata stores each layer under
 * the key (tree, page, layer number), where the layer number is the id of the epoch that wrote it. A volume's view of a
 * page is the layers of its {@link Lineage} laid over one another, the newest on top.
 */
public final class Layer {
    /** How many consecutive blocks one map page covers. */
    public static final int ENTRIES = 128;

    /** The slot number of a block that reads as zeros. Such an entry is a tombstone: it hides an ancestor's block. */
    public static final long HOLE = (1L << 40) - 1;

    private static final int PRESENCE_BYTES = ENTRIES / Byte.SIZE;
    private static final int ENTRY_BYTES = 2 * Long.BYTES;
    private static final int SLOT_HIGH_BITS = 8;

    public interface EntryVisitor {
        void visit(int entry, long slot, int checksum, long sequence);
    }

    final BitSet present = new BitSet(ENTRIES);
    /** The entries that are present and are not tombstones. */
    final BitSet blocks = new BitSet(ENTRIES);

    final long[] slots = new long[ENTRIES];
    final int[] checksums = new int[ENTRIES];
    final long[] sequences = new long[ENTRIES];

    public static Layer decode(byte[] encoded) {
        Layer layer = new Layer();
        forEach(encoded, layer::set);
        return layer;
    }

    public static void forEach(byte[] encoded, EntryVisitor visitor) {
        BitSet present = BitSet.valueOf(Arrays.copyOf(encoded, PRESENCE_BYTES));
        ByteBuffer stored = ByteBuffer.wrap(encoded).position(PRESENCE_BYTES);
        for (int entry = present.nextSetBit(0); entry >= 0; entry = present.nextSetBit(entry + 1)) {
            long head = stored.getLong();
            long slot =
                    (long) Byte.toUnsignedInt((byte) head) << Integer.SIZE | Integer.toUnsignedLong(stored.getInt());
            visitor.visit(entry, slot, stored.getInt(), head >>> SLOT_HIGH_BITS);
        }
    }

    public void set(int entry, long slot, int checksum, long sequence) {
        present.set(entry);
        blocks.set(entry, slot != HOLE);
        slots[entry] = slot;
        checksums[entry] = checksum;
        sequences[entry] = sequence;
    }

    /** Whether the entry is present, and not a tombstone. */
    public boolean hasBlock(int entry) {
        return blocks.get(entry);
    }

    /** Returns the first entry at or after {@code from} that has a block, or -1. */
    public int nextBlock(int from) {
        return blocks.nextSetBit(from);
    }

    public long slot(int entry) {
        return slots[entry];
    }

    public int checksum(int entry) {
        return checksums[entry];
    }

    public byte[] encode() {
        ByteBuffer stored = ByteBuffer.allocate(PRESENCE_BYTES + present.cardinality() * ENTRY_BYTES)
                .put(0, present.toByteArray())
                .position(PRESENCE_BYTES);
        present.stream()
                .forEach(entry -> stored.putLong(sequences[entry] << SLOT_HIGH_BITS | slots[entry] >>> Integer.SIZE)
                        .putInt((int) slots[entry])
                        .putInt(checksums[entry]));
        return stored.array();
    }
}
