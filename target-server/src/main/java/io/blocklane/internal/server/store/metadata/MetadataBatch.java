package io.blocklane.internal.server.store.metadata;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Changes to the metadata that are written atomically, in order. */
public final class MetadataBatch {
    /** Separates the parts of a value that has been appended to. It is the default of RocksDB's merge operator. */
    public static final byte SEPARATOR = ',';

    @SuppressWarnings("ArrayRecordComponent") // never compared, and RocksDB takes arrays
    public sealed interface Change {
        byte[] key();

        record Put(byte[] key, byte[] value) implements Change {}

        /** Adds {@link #SEPARATOR} and the value to the key's value, without reading it. For a new key it is a put. */
        record Append(byte[] key, byte[] value) implements Change {}

        record Delete(byte[] key) implements Change {}
    }

    private final List<Change> list = new ArrayList<>();

    public MetadataBatch put(byte[] key, byte[] value) {
        list.add(new Change.Put(key, value));
        return this;
    }

    public MetadataBatch putNumber(byte[] key, long value) {
        return put(key, ByteBuffer.allocate(Long.BYTES).putLong(value).array());
    }

    public MetadataBatch delete(byte[] key) {
        list.add(new Change.Delete(key));
        return this;
    }

    public List<Change> list() {
        return list;
    }
}
