package io.blocklane.client.internal.session;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The data of a command: {@code length} bytes of {@code memory}, from {@code start}.
 *
 * @param pooled set if the memory may be registered directly for an RDMA target. Any other memory is copied
 */
public record CommandData(ByteBuffer memory, int start, int length, MemoryPool.@Nullable Memory pooled) {
    /** The most data that one command carries if its memory is not pooled, and so must be copied for RDMA. */
    public static final int MAX_COPIED_BYTES = 256 * 1024;

    public static final CommandData NONE = of(ByteBuffer.allocate(0));

    /** Wraps the buffer's bytes from index 0 to its limit. */
    public static CommandData of(ByteBuffer buffer) {
        return new CommandData(buffer, 0, buffer.limit(), null);
    }

    public CommandData slice(int from, int bytes) {
        return new CommandData(memory, start + from, bytes, pooled);
    }
}
