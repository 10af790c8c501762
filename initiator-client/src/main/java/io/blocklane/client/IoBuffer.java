package io.blocklane.client;

import io.blocklane.client.internal.Disk;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/** Memory for I/O without a copy, from {@link Mount#allocate}. It serves one request at a time, on that mount only. */
public final class IoBuffer implements AutoCloseable {
    private static final int PAGE = 4096;
    private static final int MAX_CAPACITY = 1 << 30;

    interface Request {
        CompletableFuture<Void> start(ByteBuffer memory, int start, int length);
    }

    private final Disk disk;
    private final ByteBuffer memory;
    private final ByteBuffer view;
    private boolean busy;
    private boolean closed;

    IoBuffer(Disk disk, int capacity) {
        if (capacity < 1 || capacity > MAX_CAPACITY) {
            throw new IllegalArgumentException("a buffer holds from 1 byte to 1 GiB, not " + capacity);
        }
        this.disk = disk;
        // The collector owns it, so a view that outlives close() is harmless.
        memory = ByteBuffer.allocateDirect(capacity + 2 * PAGE)
                .alignedSlice(PAGE)
                .slice(0, capacity);
        view = memory.duplicate();
    }

    /** The content, always as the same object. Leave it alone while a request uses the buffer. */
    public ByteBuffer bytes() {
        return view;
    }

    synchronized CompletableFuture<Void> lend(Disk user, Request request) {
        if (user != disk) {
            throw new IllegalArgumentException("the buffer belongs to another mount");
        }
        if (busy || closed) {
            throw new IllegalStateException(
                    closed ? "the buffer is closed" : "the buffer is in use by another request");
        }
        CompletableFuture<Void> transfer = request.start(memory, view.position(), view.remaining());
        busy = true;
        // A future of its own: cancelling it must not free a buffer that the target may still write to.
        CompletableFuture<Void> result = new CompletableFuture<>();
        var unused = transfer.whenComplete((done, failure) -> {
            giveBack();
            if (failure == null) {
                result.complete(null);
            } else {
                result.completeExceptionally(failure);
            }
        });
        return result;
    }

    private synchronized void giveBack() {
        busy = false;
        if (closed) {
            disk.forget(memory);
        }
    }

    /** Withdraws the target's access, once no request uses the buffer. */
    @Override
    public synchronized void close() {
        if (!closed && !busy) {
            disk.forget(memory);
        }
        closed = true;
    }
}
