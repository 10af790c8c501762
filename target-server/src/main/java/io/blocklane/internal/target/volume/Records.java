package io.blocklane.internal.target.volume;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SortedMap;

/** Small durable values under text keys: the catalog and the reservations. */
public interface Records {
    SortedMap<String, byte[]> withPrefix(String prefix) throws IOException;

    /** Atomic, and durable on return. */
    void commit(List<Edit> edits) throws IOException;

    sealed interface Edit {}

    record Put(String key, ByteBuffer value) implements Edit {}

    record Remove(String key) implements Edit {}
}
