package io.blocklane.client.internal.rdma;

import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.internal.os.BufferPool;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A command's data, and the remote address and key by which an RDMA target accesses it while in flight. */
public class Payload {
    public final Direction direction;

    /** The buffer that holds the data: {@link #length} bytes, starting at {@link #start}. */
    public final ByteBuffer memory;

    public final int start;
    public final int length;

    final MemoryPool.@Nullable Memory pooled;
    long remoteAddress;
    int remoteKey;
    int bounceOffset = BufferPool.EXHAUSTED;

    private long residual;

    protected Payload(Direction direction, CommandData data) {
        this.direction = direction;
        memory = data.memory();
        start = data.start();
        length = data.length();
        pooled = data.pooled();
    }

    /** The address and the {@link #remoteKey} are valid only after {@link RdmaLink#expose}. */
    public final long remoteAddress() {
        return remoteAddress;
    }

    public final int remoteKey() {
        return remoteKey;
    }

    /**
     * The residual count: positive if less than {@link #length} was transferred (underflow), and negative if the target
     * wanted more (overflow).
     */
    public final long residual() {
        return residual;
    }

    protected final void setResidual(long bytes) {
        residual = bytes;
    }
}
