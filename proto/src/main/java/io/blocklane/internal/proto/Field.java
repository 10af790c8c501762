package io.blocklane.internal.proto;

import java.nio.ByteBuffer;

/** An unsigned big-endian field of a wire layout: whole bytes, or some bits of one byte. */
public record Field(int offset, int length, int shift, long mask) {
    public static Field bytes(int offset, int length) {
        return new Field(offset, length, 0, -1L >>> (Long.SIZE - length * Byte.SIZE));
    }

    public static Field bits(int offset, int high, int low) {
        return new Field(offset, 1, low, (1L << (high - low + 1)) - 1);
    }

    public static Field bit(int offset, int bit) {
        return bits(offset, bit, bit);
    }

    /** The same field without its leading bits, which belong to a neighbouring field. */
    public Field lowBits(int count) {
        return new Field(offset, length, shift, (1L << count) - 1);
    }

    public long get(ByteBuffer layout) {
        return raw(layout) >>> shift & mask;
    }

    /** Reads a field of up to three bytes, which always fits in an {@code int}. */
    public int getInt(ByteBuffer layout) {
        return Math.toIntExact(get(layout));
    }

    public boolean isSet(ByteBuffer layout) {
        return get(layout) != 0;
    }

    public void put(ByteBuffer layout, long value) {
        long merged = (raw(layout) & ~(mask << shift)) | (value & mask) << shift;
        for (int i = length - 1; i >= 0; i--, merged >>>= Byte.SIZE) {
            layout.put(offset + i, (byte) merged);
        }
    }

    public void put(ByteBuffer layout, boolean value) {
        put(layout, value ? 1 : 0);
    }

    public int end() {
        return offset + length;
    }

    /** Fills in a length field that counts the bytes after itself, up to the buffer's limit. */
    public void putLengthOfRest(ByteBuffer layout) {
        put(layout, layout.limit() - end());
    }

    private long raw(ByteBuffer layout) {
        long value = 0;
        for (int i = 0; i < length; i++) {
            value = value << Byte.SIZE | Byte.toUnsignedLong(layout.get(offset + i));
        }
        return value;
    }
}
