package io.blocklane.internal.server.net.tcp;

import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A few buffers for outgoing messages, which the connections of one poller thread share. Netty's own pool allocates a
 * view on the heap each time that it hands a buffer out.
 */
final class GatherBuffers {
    static final int BYTES = 64 * 1024;

    private static final int COUNT = 16;

    private final Deque<MemoryWindow> free = new ArrayDeque<>();

    GatherBuffers() {
        for (int i = 0; i < COUNT; i++) {
            free.push(new MemoryWindow(ByteBuffer.allocateDirect(BYTES), free::push));
        }
    }

    /** Returns an empty buffer, which comes back when it is released, or null if all are waiting for their sockets. */
    @Nullable
    ByteBuf take() {
        return free.isEmpty() ? null : free.pop().toFill(0, BYTES);
    }
}
