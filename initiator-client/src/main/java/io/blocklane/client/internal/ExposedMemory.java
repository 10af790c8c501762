package io.blocklane.client.internal;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The memory that one target may read, or else write: pooled buffers as they are, and any other through a copy. */
final class ExposedMemory {
    private static final int BOUNCE_BYTES = 4 * Multipath.FRAGMENT_BYTES;

    private record Bounce(ByteBuffer bytes, MemoryRegion region, BufferPool pages) {}

    private final QueuePair queuePair;
    private final MemoryRegion.Access access;
    private final Map<MemoryPool.Memory, MemoryRegion> regions = new HashMap<>();
    private @Nullable Bounce bounce;

    ExposedMemory(QueuePair queuePair, MemoryRegion.Access access) {
        this.queuePair = queuePair;
        this.access = access;
    }

    boolean expose(Command command) throws RdmaException {
        command.bounceOffset = BufferPool.EXHAUSTED;
        if (command.pooled == null) {
            return copyOut(command);
        }
        MemoryRegion region = regions.get(command.pooled);
        if (region == null) {
            region = queuePair.register(command.pooled.bytes, access);
            regions.put(command.pooled, region);
        }
        command.remoteAddress = region.address() + command.start;
        command.remoteKey = region.remoteKey();
        return true;
    }

    private boolean copyOut(Command command) throws RdmaException {
        if (bounce == null) {
            ByteBuffer bytes = ByteBuffer.allocateDirect(BOUNCE_BYTES);
            bounce = new Bounce(bytes, queuePair.register(bytes, access), new BufferPool(0, BOUNCE_BYTES));
        }
        int offset = bounce.pages().allocate(command.length);
        if (offset == BufferPool.EXHAUSTED) {
            return false;
        }
        if (command.direction == Direction.OUT) {
            bounce.bytes().put(offset, command.memory, command.start, command.length);
        }
        command.bounceOffset = offset;
        command.remoteAddress = bounce.region().address() + offset;
        command.remoteKey = bounce.region().remoteKey();
        return true;
    }

    void finish(Command command) {
        if (bounce == null || command.bounceOffset == BufferPool.EXHAUSTED) {
            return;
        }
        if (command.direction == Direction.IN) {
            int moved = (int) Math.max(0, command.length - Math.max(0, command.residual()));
            command.memory.put(command.start, bounce.bytes(), command.bounceOffset, moved);
        }
        bounce.pages().free(command.bounceOffset, command.length);
        command.bounceOffset = BufferPool.EXHAUSTED;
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
