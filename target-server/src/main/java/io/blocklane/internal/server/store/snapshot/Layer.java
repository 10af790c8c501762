package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.store.device.BlockChecksum;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import java.nio.ByteBuffer;
import java.util.BitSet;

/**
 * A <em>layer</em> holds the entries that one epoch has changed in one map page. The metadata stores each layer under
 * the key (tree, page, layer number), where the layer number is the id of the epoch that began the layer. An epoch that
 * absorbs its parent takes over the parent's layers, with their numbers. A volume's view of a page is the layers of its
 * {@link Lineage} laid over one another, the newest on top.
 *
 * <p>A stored layer is a series of <em>deltas</em>. Each has the entries that one checkpoint saved, and replaces those
 * entries of the earlier deltas.
 */
public final class Layer implements MapEntries {
    /** How many consecutive blocks one map page covers. */
    public static final int ENTRIES = 128;

    /** The slot number of a block that reads as zeros. Such an entry is a tombstone: it hides an ancestor's block. */
    public static final long HOLE = (1L << 40) - 1;

    private static final int PRESENCE_BYTES = ENTRIES / Byte.SIZE;
    private static final int ENTRY_BYTES = 2 * Long.BYTES;

    /**
     * Set in the first word of an entry that is followed by its CRC32. Tombstones and entries of format 1 have none.
     */
    private static final long HAS_CRC32 = Long.MIN_VALUE;

    private static final int SLOT_HIGH_BITS = 8;

    /** The size of a delta that has a block in every entry. */
    public static final int MAX_DELTA_BYTES = PRESENCE_BYTES + ENTRIES * (ENTRY_BYTES + Integer.BYTES);

    public interface EntryVisitor {
        void visit(int entry, long slot, long checksum, long sequence);
    }

    /** The entries that the layer has, tombstones included. */
    final BitSet present = new BitSet(ENTRIES);

    /** The entries that are present and are not tombstones. */
    final BitSet withData = new BitSet(ENTRIES);

    final long[] slots = new long[ENTRIES];
    final long[] checksums = new long[ENTRIES];
    final long[] sequences = new long[ENTRIES];

    public static Layer decode(byte[] encoded) {
        Layer layer = new Layer();
        replay(encoded, layer::set);
        return layer;
    }

    /** Visits the entries of a stored layer, oldest delta first. The last visit of an entry gives its value. */
    public static void replay(byte[] encoded, EntryVisitor visitor) {
        ByteBuffer stored = ByteBuffer.wrap(encoded);
        replayDelta(stored, visitor);
        while (stored.hasRemaining()) {
            Invariant.check(stored.get() == MetadataBatch.SEPARATOR, "a separator stands between two deltas");
            replayDelta(stored, visitor);
        }
    }

    private static void replayDelta(ByteBuffer stored, EntryVisitor visitor) {
        BitSet present = BitSet.valueOf(stored.slice(stored.position(), PRESENCE_BYTES));
        stored.position(stored.position() + PRESENCE_BYTES);
        for (int entry = present.nextSetBit(0); entry >= 0; entry = present.nextSetBit(entry + 1)) {
            long head = stored.getLong();
            long slot =
                    (long) Byte.toUnsignedInt((byte) head) << Integer.SIZE | Integer.toUnsignedLong(stored.getInt());
            int crc32c = stored.getInt();
            int crc32 = (head & HAS_CRC32) != 0 ? stored.getInt() : 0;
            visitor.visit(entry, slot, BlockChecksum.of(crc32c, crc32), (head & ~HAS_CRC32) >>> SLOT_HIGH_BITS);
        }
    }

    /** Visits each entry of a stored layer once. */
    static void forEach(byte[] encoded, EntryVisitor visitor) {
        Layer layer = decode(encoded);
        layer.present.stream()
                .forEach(
                        entry -> visitor.visit(entry, layer.slot(entry), layer.checksum(entry), layer.sequence(entry)));
    }

    public void set(int entry, long slot, long checksum, long sequence) {
        present.set(entry);
        withData.set(entry, slot != HOLE);
        slots[entry] = slot;
        checksums[entry] = checksum;
        sequences[entry] = sequence;
    }

    /** Whether the entry is present, and not a tombstone. */
    public boolean hasBlock(int entry) {
        return withData.get(entry);
    }

    /** Returns the first entry at or after {@code from} that has a block, or -1. */
    public int nextBlock(int from) {
        return withData.nextSetBit(from);
    }

    @Override
    public long slot(int entry) {
        return slots[entry];
    }

    @Override
    public long checksum(int entry) {
        return checksums[entry];
    }

    @Override
    public long sequence(int entry) {
        return sequences[entry];
    }

    public byte[] encode() {
        return encodeDelta(present, this);
    }

    public static byte[] encodeDelta(BitSet chosen, MapEntries entries) {
        int bytes = PRESENCE_BYTES;
        for (int entry = chosen.nextSetBit(0); entry >= 0; entry = chosen.nextSetBit(entry + 1)) {
            bytes += ENTRY_BYTES + (BlockChecksum.crc32(entries.checksum(entry)) == 0 ? 0 : Integer.BYTES);
        }
        ByteBuffer stored =
                ByteBuffer.allocate(bytes).put(0, chosen.toByteArray()).position(PRESENCE_BYTES);
        for (int entry = chosen.nextSetBit(0); entry >= 0; entry = chosen.nextSetBit(entry + 1)) {
            long slot = entries.slot(entry);
            long checksum = entries.checksum(entry);
            int crc32 = BlockChecksum.crc32(checksum);
            stored.putLong((crc32 == 0 ? 0 : HAS_CRC32)
                            | entries.sequence(entry) << SLOT_HIGH_BITS
                            | slot >>> Integer.SIZE)
                    .putInt((int) slot)
                    .putInt(BlockChecksum.crc32c(checksum));
            if (crc32 != 0) {
                stored.putInt(crc32);
            }
        }
        return stored.array();
    }
}
