package io.blocklane.internal.server.store.metadata;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Changes to the metadata that are written atomically, in order.
 *
 * <p>The changes are packed into a few large buffers. A checkpoint of a large volume has hundreds of thousands of them,
 * and a garbage collection that had to move each one would pause all I/O for a tenth of a second.
 */
public final class MetadataBatch {
    /** Separates the parts of a value that has been appended to. It is the default of RocksDB's merge operator. */
    public static final byte SEPARATOR = ',';

    private static final int MIN_BUFFER_BYTES = 256;
    private static final int MAX_BUFFER_BYTES = 8 << 20;

    // A packed change is its kind, and then its key and its value, each preceded by its length.
    private static final byte PUT = 0;
    private static final byte APPEND = 1;
    private static final byte DELETE = 2;
    private static final int OVERHEAD_BYTES = Byte.BYTES + 2 * Integer.BYTES;
    private static final byte[] NO_VALUE = {};

    @SuppressWarnings("ArrayRecordComponent") // never compared, and RocksDB takes arrays
    public sealed interface Change {
        byte[] key();

        record Put(byte[] key, byte[] value) implements Change {}

        /** Adds {@link #SEPARATOR} and the value to the key's value, without reading it. For a new key it is a put. */
        record Append(byte[] key, byte[] value) implements Change {}

        record Delete(byte[] key) implements Change {}
    }

    public interface Visitor<E extends Exception> {
        void visit(Change change) throws E;
    }

    /** Each buffer holds whole changes, up to its position. */
    private final List<ByteBuffer> buffers = new ArrayList<>();

    private int size;

    public MetadataBatch put(byte[] key, byte[] value) {
        return pack(PUT, key, value);
    }

    public MetadataBatch putNumber(byte[] key, long value) {
        return put(key, ByteBuffer.allocate(Long.BYTES).putLong(value).array());
    }

    public MetadataBatch delete(byte[] key) {
        return pack(DELETE, key, NO_VALUE);
    }

    public MetadataBatch add(Change change) {
        if (change instanceof Change.Put put) {
            return put(put.key(), put.value());
        }
        return change instanceof Change.Append append
                ? pack(APPEND, append.key(), append.value())
                : delete(change.key());
    }

    /** Adds the changes that the other batch has now, without copying them. */
    public MetadataBatch addAll(MetadataBatch other) {
        // The limit keeps this batch from writing into the room that the other batch may still use.
        other.buffers.forEach(buffer -> buffers.add(buffer.duplicate().limit(buffer.position())));
        size += other.size;
        return this;
    }

    /** The number of changes. */
    public int size() {
        return size;
    }

    private MetadataBatch pack(byte kind, byte[] key, byte[] value) {
        roomFor(OVERHEAD_BYTES + key.length + value.length)
                .put(kind)
                .putInt(key.length)
                .put(key)
                .putInt(value.length)
                .put(value);
        size++;
        return this;
    }

    private ByteBuffer roomFor(int bytes) {
        int capacity = MIN_BUFFER_BYTES;
        if (!buffers.isEmpty()) {
            ByteBuffer last = buffers.get(buffers.size() - 1);
            if (last.remaining() >= bytes) {
                return last;
            }
            capacity = last.limit() < last.capacity() ? capacity : Math.min(MAX_BUFFER_BYTES, 2 * last.capacity());
        }
        ByteBuffer added = ByteBuffer.allocate(Math.max(capacity, bytes));
        buffers.add(added);
        return added;
    }

    public <E extends Exception> void forEach(Visitor<E> visitor) throws E {
        for (ByteBuffer buffer : buffers) {
            for (ByteBuffer packed = buffer.duplicate().flip(); packed.hasRemaining(); ) {
                byte kind = packed.get();
                byte[] key = unpack(packed);
                byte[] value = unpack(packed);
                visitor.visit(
                        switch (kind) {
                            case PUT -> new Change.Put(key, value);
                            case APPEND -> new Change.Append(key, value);
                            default -> new Change.Delete(key);
                        });
            }
        }
    }

    private static byte[] unpack(ByteBuffer packed) {
        byte[] bytes = new byte[packed.getInt()];
        packed.get(bytes);
        return bytes;
    }
}
