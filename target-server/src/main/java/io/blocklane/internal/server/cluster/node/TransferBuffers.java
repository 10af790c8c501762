package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.Volume;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.Function;

/** Lends direct memory to requests between nodes. The JVM is slow to take any back. */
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
