package io.blocklane.internal.server.backup.repository;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A range of a volume in a layer.
 *
 * @param data its content, or null if the range reads as zeros
 */
record Extent(long offset, long length, @Nullable ByteBuffer data) {
    long end() {
        return offset + length;
    }

    /** The part of this extent that lies between two offsets, which must not be empty. */
    Extent clip(long from, long to) {
        long start = Math.max(offset, from);
        long bytes = Math.min(end(), to) - start;
        return new Extent(
                start, bytes, data == null ? null : data.slice(data.position() + (int) (start - offset), (int) bytes));
    }
}
