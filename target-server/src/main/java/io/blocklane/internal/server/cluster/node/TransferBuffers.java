package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.Volume;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.Function;

/**
 * A pool of direct buffers for requests between nodes. They are pooled because the JVM is slow to reclaim direct
 * memory.
 */
public final class TransferBuffers {
    private static final int KEPT = 16;

    private final BlockingQueue<BufferSlice> free = new ArrayBlockingQueue<>(KEPT);

    public <T> T use(Function<BufferSlice, T> user) {
        BufferSlice buffer =
                Objects.requireNonNullElseGet(free.poll(), () -> BufferSlice.allocate(Volume.MAX_TRANSFER));
        T result = user.apply(buffer);
        free.offer(buffer);
        return result;
    }
}
