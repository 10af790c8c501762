package io.blocklane.client;

import io.blocklane.client.internal.multipath.MountState;
import io.blocklane.client.internal.multipath.Request;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.client.internal.session.Operation;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Memory for I/O without a copy, from {@link Mount#allocate}. It serves one request at a time, on that mount and its
 * queues. A request moves the bytes from the position to the limit, and changes neither.
 */
public final class IoBuffer implements AutoCloseable {
    private enum State {
        IDLE,
        BUSY,
        /** To be closed when its request ends. */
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

    /** The content, always as the same object. Leave it alone while a request uses the buffer, and after {@link #close}. */
    public ByteBuffer bytes() {
        if (state.get() == State.CLOSED) {
            throw new IllegalStateException("the buffer is closed");
        }
        return view;
    }

    /** The buffer is busy until {@link #giveBack}. */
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
            mount.memory().giveBack(memory);
        }
    }

    /** Returns the memory to the mount's pool, once no request uses it. */
    @Override
    public void close() {
        if (state.getAndUpdate(now -> now == State.BUSY ? State.CLOSING : now == State.IDLE ? State.CLOSED : now)
                == State.IDLE) {
            mount.memory().giveBack(memory);
        }
    }
}
