package io.blocklane.internal.proto.nvme;

import java.nio.ByteBuffer;

/**
 * An unsigned little-endian field of an NVMe structure, or some bits of one. The buffer must have Java's default byte
 * order, which is the order that every slice gets.
 */
public record LeField(int offset, int length, int shift, long mask) {
    public static LeField bytes(int offset, int length) {
        return new LeField(offset, length, 0, -1L >>> (Long.SIZE - length * Byte.SIZE));
    }

    /** Bits {@code high} down to {@code low} of this field, numbered as in the specifications. */
    public LeField bits(int high, int low) {
        return new LeField(offset, length, shift + low, (1L << (high - low + 1)) - 1);
    }

    public LeField bit(int bit) {
        return bits(bit, bit);
    }

    public long get(ByteBuffer structure) {
        return in(raw(structure));
    }

    /** Reads a field of up to 32 bits. A value above {@link Integer#MAX_VALUE} comes out negative. */
    public int getInt(ByteBuffer structure) {
        return (int) get(structure);
    }

    public boolean isSet(ByteBuffer structure) {
        return get(structure) != 0;
    }

    /** Extracts the field from the value of the whole word that holds it. */
    public long in(long word) {
        return word >>> shift & mask;
    }

    /** Returns the word in which this field has the value, and all other bits are zero. */
    public long of(long value) {
        return (value & mask) << shift;
    }

    public void put(ByteBuffer structure, long value) {
        long word = isWholeWord() ? value : (raw(structure) & ~(mask << shift)) | of(value);
        switch (length) {
            case Byte.BYTES -> structure.put(offset, (byte) word);
            case Short.BYTES -> structure.putShort(offset, Short.reverseBytes((short) word));
            case Integer.BYTES -> structure.putInt(offset, Integer.reverseBytes((int) word));
            case Long.BYTES -> structure.putLong(offset, Long.reverseBytes(word));
            default -> putBytewise(structure, word);
        }
    }

    /** The loops are methods of their own, which keeps their callers small enough to be inlined. */
    private void putBytewise(ByteBuffer structure, long word) {
        for (int i = 0; i < length; i++) {
            structure.put(offset + i, (byte) (word >>> (i * Byte.SIZE)));
        }
    }

    public void put(ByteBuffer structure, boolean value) {
        put(structure, value ? 1 : 0);
    }

    private boolean isWholeWord() {
        return Long.bitCount(mask) == length * Byte.SIZE;
    }

    private long raw(ByteBuffer structure) {
        return switch (length) {
            case Byte.BYTES -> structure.get(offset);
            case Short.BYTES -> Short.reverseBytes(structure.getShort(offset));
            case Integer.BYTES -> Integer.reverseBytes(structure.getInt(offset));
            case Long.BYTES -> Long.reverseBytes(structure.getLong(offset));
            default -> getBytewise(structure);
        };
    }

    private long getBytewise(ByteBuffer structure) {
        long word = 0;
        for (int i = length - 1; i >= 0; i--) {
            word = word << Byte.SIZE | Byte.toUnsignedLong(structure.get(offset + i));
        }
        return word;
    }
}
