package io.blocklane.client.internal.rdma;

import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The memory that is registered for one target with one kind of access, remote read or remote write. Pooled buffers are
 * registered directly. Any other memory is copied through a bounce buffer.
 */
final class ExposedMemory {
    private static final int BOUNCE_BYTES = 4 * CommandData.MAX_COPIED_BYTES;

    private record Bounce(ByteBuffer bytes, MemoryRegion region, BufferPool pages) {}

    private final QueuePair queuePair;
    private final MemoryRegion.Access access;
    private final Map<MemoryPool.Memory, MemoryRegion> regions = new HashMap<>();
    private @Nullable Bounce bounce;

    ExposedMemory(QueuePair queuePair, MemoryRegion.Access access) {
        this.queuePair = queuePair;
        this.access = access;
    }

    boolean expose(Payload payload) throws RdmaException {
        payload.bounceOffset = BufferPool.EXHAUSTED;
        if (payload.pooled == null) {
            return copyOut(payload);
        }
        MemoryRegion region = regions.get(payload.pooled);
        if (region == null) {
            region = queuePair.register(payload.pooled.bytes, access);
            regions.put(payload.pooled, region);
        }
        payload.remoteAddress = region.address() + payload.start;
        payload.remoteKey = region.remoteKey();
        return true;
    }

    private boolean copyOut(Payload payload) throws RdmaException {
        if (bounce == null) {
            ByteBuffer bytes = ByteBuffer.allocateDirect(BOUNCE_BYTES);
            bounce = new Bounce(bytes, queuePair.register(bytes, access), new BufferPool(0, BOUNCE_BYTES));
        }
        int offset = bounce.pages().allocate(payload.length);
        if (offset == BufferPool.EXHAUSTED) {
            return false;
        }
        if (payload.direction == Direction.OUT) {
            bounce.bytes().put(offset, payload.memory, payload.start, payload.length);
        }
        payload.bounceOffset = offset;
        payload.remoteAddress = bounce.region().address() + offset;
        payload.remoteKey = bounce.region().remoteKey();
        return true;
    }

    void finish(Payload payload) {
        if (bounce == null || payload.bounceOffset == BufferPool.EXHAUSTED) {
            return;
        }
        if (payload.direction == Direction.IN) {
            int moved = (int) Math.max(0, payload.length - Math.max(0, payload.residual()));
            payload.memory.put(payload.start, bounce.bytes(), payload.bounceOffset, moved);
        }
        bounce.pages().free(payload.bounceOffset, payload.length);
        payload.bounceOffset = BufferPool.EXHAUSTED;
    }

    void forgetRetired() {
        regions.entrySet().removeIf(entry -> {
            if (entry.getKey().isRetired()) {
                entry.getValue().close();
                return true;
            }
            return false;
        });
    }
}
