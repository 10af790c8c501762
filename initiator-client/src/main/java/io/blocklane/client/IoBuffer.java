package io.blocklane.client;

import io.blocklane.client.internal.multipath.MountState;
import io.blocklane.client.internal.multipath.Request;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.client.internal.session.Operation;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Memory for zero-copy I/O, from {@link Mount#allocate}. A buffer serves one request at a time, and only on the mount
 * that allocated it or on that mount's queues. A request transfers the bytes between the position and the limit, and
 * changes neither.
 */
public final class IoBuffer implements AutoCloseable {
    private enum State {
        IDLE,
        BUSY,
        /** Closed while busy. The memory returns to the pool when the request completes. */
        CLOSING,
        CLOSED
    }

    private final MountState mount;
    private final MemoryPool.Memory memory;
    private final ByteBuffer view;
    private final AtomicReference<State> state = new AtomicReference<>(State.IDLE);

    IoBuffer(MountState mount, int capacity) {
        this.mount = mount;
        memory = mount.memory().take(capacity);
        view = memory.bytes.slice(0, capacity);
    }

    /**
     * Returns the content, always as the same object. Do not access it while a request uses the buffer, or after
     * {@link #close}.
     */
    public ByteBuffer bytes() {
        if (state.get() == State.CLOSED) {
            throw new IllegalStateException("the buffer is closed");
        }
        return view;
    }

    /** Builds a request on this buffer, and marks the buffer busy until {@link #giveBack}. */
    Request lend(MountState user, Operation operation, long offset) {
        if (user != mount) {
            throw new IllegalArgumentException("the buffer belongs to another mount");
        }
        Request request = mount.transfer(operation, offset, memory, view.position(), view.remaining());
        State found = state.compareAndExchange(State.IDLE, State.BUSY);
        if (found != State.IDLE) {
            throw new IllegalStateException(
                    found == State.BUSY ? "the buffer is in use by another request" : "the buffer is closed");
        }
        return request;
    }

    void giveBack() {
        if (!state.compareAndSet(State.BUSY, State.IDLE)) {
            state.set(State.CLOSED);
            mount.memory().release(memory);
        }
    }

    /** Returns the memory to the mount's pool, once no request uses it. */
    @Override
    public void close() {
        if (state.getAndUpdate(now -> now == State.BUSY ? State.CLOSING : now == State.IDLE ? State.CLOSED : now)
                == State.IDLE) {
            mount.memory().release(memory);
        }
    }
}
