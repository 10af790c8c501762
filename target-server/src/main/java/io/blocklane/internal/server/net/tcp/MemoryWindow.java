package io.blocklane.internal.server.net.tcp;

import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.buffer.UnpooledDirectByteBuf;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * A Netty buffer that shows a movable part of a direct buffer. Netty's own wrappers cannot be moved, so each
 * transfer would allocate one.
 */
final class MemoryWindow extends UnpooledDirectByteBuf {
    private final Consumer<MemoryWindow> onRelease;
    /** How much of the memory lies beyond the window. Netty receives up to a buffer's capacity. */
    private int beyond;

    /**
     * @param onRelease runs each time that Netty has finished with the window. The memory itself is never freed here
     */
    MemoryWindow(ByteBuffer memory, Consumer<MemoryWindow> onRelease) {
        super(UnpooledByteBufAllocator.DEFAULT, memory.duplicate().clear(), memory.capacity());
        this.onRelease = onRelease;
    }

    MemoryWindow toFill(int start, int end) {
        beyond = maxCapacity() - end;
        setIndex(start, start);
        return this;
    }

    MemoryWindow toSend(int start, int end) {
        toFill(start, end).writerIndex(end);
        return this;
    }

    @Override
    public int capacity() {
        return maxCapacity() - beyond;
    }

    @Override
    public boolean release() {
        onRelease.accept(this);
        return false;
    }
}
