package io.blocklane.client.internal.rdma;

import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.internal.os.BufferPool;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The data of a command on the wire, and where an RDMA target finds it while the command is in flight. */
public class Payload {
    public final Direction direction;

    /** The data is {@link #length} bytes of this, from {@link #start}. */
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

    /** Valid after {@link RdmaLink#expose}, as {@link #remoteKey} is. */
    public final long remoteAddress() {
        return remoteAddress;
    }

    public final int remoteKey() {
        return remoteKey;
    }

    /** Positive if less than {@link #length} was moved, and negative if the target wanted more. */
    public final long residual() {
        return residual;
    }

    protected final void setResidual(long bytes) {
        residual = bytes;
    }
}
