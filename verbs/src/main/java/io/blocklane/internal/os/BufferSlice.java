package io.blocklane.internal.os;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * A movable, bounds-checked range of a direct buffer, used to pass payload around without copying. Positions are
 * relative to the start of the range. One thread uses a slice at a time.
 */
public final class BufferSlice {
    private final ByteBuffer bytes;
    private final ByteBuffer cursor;
    private final long base;
    private final CRC32C castagnoli = new CRC32C();
    private final CRC32 ieee = new CRC32();
    private int start;
    private int length;

    public BufferSlice(ByteBuffer direct) {
        bytes = direct.duplicate().clear();
        cursor = bytes.duplicate();
        base = NativeMemory.addressOf(direct);
        length = bytes.capacity();
    }

    public static BufferSlice allocate(int length) {
        return new BufferSlice(ByteBuffer.allocateDirect(length));
    }

    /** Allocates whole pages that start at a page boundary, as O_DIRECT needs. */
    public static BufferSlice allocateAligned(int length) {
        int pageBytes = BufferPool.pagesFor(length) * BufferPool.PAGE;
        return new BufferSlice(ByteBuffer.allocateDirect(pageBytes + BufferPool.PAGE)
                .alignedSlice(BufferPool.PAGE)
                .slice(0, length));
    }

    public void moveTo(int start, int length) {
        this.start = Objects.checkFromIndexSize(start, length, bytes.capacity());
        this.length = length;
    }

    /** The whole underlying buffer, for absolute access from {@link #start}. */
    public ByteBuffer buffer() {
        return bytes;
    }

    public int start() {
        return start;
    }

    public int length() {
        return length;
    }

    /** The address of {@code count} bytes at {@code at}, for a system call. */
    public long address(int at, int count) {
        return base + index(at, count);
    }

    /** Returns a new big-endian view. This allocates, so keep it off the data path. */
    public ByteBuffer slice(int at, int count) {
        return bytes.slice(index(at, count), count);
    }

    public int crc32c(int at, int count) {
        castagnoli.reset();
        castagnoli.update(range(at, count));
        return (int) castagnoli.getValue();
    }

    public int crc32(int at, int count) {
        ieee.reset();
        ieee.update(range(at, count));
        return (int) ieee.getValue();
    }

    private ByteBuffer range(int at, int count) {
        int from = index(at, count);
        return cursor.limit(from + count).position(from);
    }

    public void put(int at, BufferSlice source, int sourceAt, int count) {
        put(at, source.bytes, source.index(sourceAt, count), count);
    }

    public void put(int at, ByteBuffer source, int sourceIndex, int count) {
        bytes.put(index(at, count), source, sourceIndex, count);
    }

    /** ORs the source's bytes into this slice. {@code count} must be a multiple of 8. */
    public void or(int at, BufferSlice source, int sourceAt, int count) {
        int to = index(at, count);
        int from = source.index(sourceAt, count);
        for (int i = 0; i < count; i += Long.BYTES) {
            bytes.putLong(to + i, bytes.getLong(to + i) | source.bytes.getLong(from + i));
        }
    }

    public void zero(int at, int count) {
        for (int done = 0; done < count; done += Zeros.BYTES.capacity()) {
            put(at + done, Zeros.BYTES, 0, Math.min(count - done, Zeros.BYTES.capacity()));
        }
    }

    /** Whether the range is all zeros. {@code count} must be a multiple of 8. */
    public boolean isZero(int at, int count) {
        int from = index(at, count);
        for (int i = 0; i < count; i += Long.BYTES) {
            if (bytes.getLong(from + i) != 0) {
                return false;
            }
        }
        return true;
    }

    private int index(int at, int count) {
        return start + Objects.checkFromIndexSize(at, count, length);
    }

    private static final class Zeros {
        static final ByteBuffer BYTES = ByteBuffer.allocateDirect(16 * 1024);
    }
}
