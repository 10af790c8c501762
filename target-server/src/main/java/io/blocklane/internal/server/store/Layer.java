package io.blocklane.internal.server.store;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/** The entries that one epoch has for one map page, and their stored form. */
final class Layer {
    private static final int PRESENCE_BYTES = MapPage.ENTRIES / Byte.SIZE;
    private static final int ENTRY_BYTES = 2 * Long.BYTES;
    private static final int SLOT_HIGH_BITS = 8;

    interface EntryVisitor {
        void visit(int entry, long slot, int checksum, long sequence);
    }

    final BitSet present = new BitSet(MapPage.ENTRIES);
    /** The present ones that are not tombstones. */
    final BitSet blocks = new BitSet(MapPage.ENTRIES);

    final long[] slots = new long[MapPage.ENTRIES];
    final int[] checksums = new int[MapPage.ENTRIES];
    final long[] sequences = new long[MapPage.ENTRIES];

    static Layer decode(byte[] encoded) {
        Layer layer = new Layer();
        forEach(encoded, layer::set);
        return layer;
    }

    static void forEach(byte[] encoded, EntryVisitor visitor) {
        BitSet present = BitSet.valueOf(Arrays.copyOf(encoded, PRESENCE_BYTES));
        ByteBuffer stored = ByteBuffer.wrap(encoded).position(PRESENCE_BYTES);
        for (int entry = present.nextSetBit(0); entry >= 0; entry = present.nextSetBit(entry + 1)) {
            long head = stored.getLong();
            long slot =
                    (long) Byte.toUnsignedInt((byte) head) << Integer.SIZE | Integer.toUnsignedLong(stored.getInt());
            visitor.visit(entry, slot, stored.getInt(), head >>> SLOT_HIGH_BITS);
        }
    }

    void set(int entry, long slot, int checksum, long sequence) {
        present.set(entry);
        blocks.set(entry, slot != MapPage.HOLE);
        slots[entry] = slot;
        checksums[entry] = checksum;
        sequences[entry] = sequence;
    }

    byte[] encode() {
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
