package io.blocklane.client;

import io.blocklane.client.internal.multipath.MountState;
import io.blocklane.client.internal.multipath.Multipath;
import io.blocklane.client.internal.multipath.Request;
import io.blocklane.client.internal.session.Operation;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An I/O queue that belongs to the thread that opened it. The queue has its own connection (over RDMA, a queue pair) on
 * each rail, and shares no lock with any other thread. Requests accumulate until {@link #submit} or {@link #reap}, and
 * make progress only within those calls.
 *
 * <pre>{@code
 * try (IoQueue<IoBuffer> queue = mount.openQueue()) {
 *     buffers.forEach(buffer -> queue.read(nextOffset(), buffer, buffer));
 *     while (queue.pending() > 0) {
 *         for (IoQueue.Completion<IoBuffer> done : queue.reap(1)) {
 *             consume(done.orThrow());
 *         }
 *     }
 * }
 * }</pre>
 *
 * @param <T> the tags by which the caller knows its requests
 */
public final class IoQueue<T> implements Closeable {
    /** @param failure null if the request succeeded */
    public record Completion<T>(T tag, @Nullable IOException failure) {
        /** Returns the tag if the request succeeded, and throws its failure otherwise. */
        public T orThrow() throws IOException {
            if (failure != null) {
                throw failure;
            }
            return tag;
        }
    }

    private final MountState state;
    private final Multipath queue;
    private final Duration deadline;
    private final Thread owner = Thread.currentThread();
    private List<Completion<T>> completed = new ArrayList<>();
    private int pending;
    private boolean closed;

    IoQueue(MountState state, @Nullable String lane, Duration deadline) throws IOException {
        this.state = state;
        this.deadline = deadline;
        requireOpen();
        queue = new Multipath(state, lane);
    }

    public void read(long offset, IoBuffer into, T tag) {
        transfer(Operation.READ, offset, into, tag);
    }

    public void write(long offset, IoBuffer from, T tag) {
        transfer(Operation.WRITE, offset, from, tag);
    }

    /** Queues a flush, which makes durable the writes that have already been reaped. */
    public void flush(T tag) {
        requireOpen();
        add(state.flush(), null, tag);
    }

    public void discard(long offset, long length, T tag) {
        requireOpen();
        add(state.discard(offset, length), null, tag);
    }

    private void transfer(Operation operation, long offset, IoBuffer buffer, T tag) {
        requireOpen();
        add(buffer.lend(state, operation, offset), buffer, tag);
    }

    private void add(Request request, @Nullable IoBuffer buffer, T tag) {
        pending++;
        queue.submit(request.withDeadline(deadline, failure -> {
            if (buffer != null) {
                buffer.giveBack();
            }
            completed.add(new Completion<>(tag, failure));
        }));
    }

    /** Returns the number of requests that have not been reaped. */
    public int pending() {
        return pending;
    }

    /** Sends the accumulated requests as one batch, without waiting for them. */
    public void submit() {
        requireOwner();
        queue.poll();
    }

    /**
     * Submits the accumulated requests, waits until {@code min} have completed (or all, if fewer are pending), and
     * returns every completion that is available.
     */
    public List<Completion<T>> reap(int min) throws IOException {
        return reap(min, Long.MAX_VALUE);
    }

    /** Like {@link #reap(int)}, but returns the available completions once the timeout has passed. */
    public List<Completion<T>> reap(int min, Duration timeout) throws IOException {
        return reap(min, TimeUnit.NANOSECONDS.convert(timeout));
    }

    private List<Completion<T>> reap(int min, long timeoutNanos) throws IOException {
        requireOwner();
        long start = System.nanoTime();
        for (int work = queue.poll(); completed.size() < Math.min(min, pending); work = queue.poll()) {
            long left = timeoutNanos - (System.nanoTime() - start);
            if (left <= 0) {
                break;
            }
            if (owner.isInterrupted()) {
                throw new InterruptedIOException("interrupted while waiting for requests, which are still pending");
            }
            if (work == 0) {
                queue.pauseEagerly(left);
            }
        }
        List<Completion<T>> reaped = completed;
        completed = new ArrayList<>();
        pending -= reaped.size();
        return reaped;
    }

    private void requireOpen() {
        requireOwner();
        if (state.isClosed()) {
            throw new IllegalStateException("the mount is closed");
        }
    }

    private void requireOwner() {
        if (closed || Thread.currentThread() != owner) {
            throw new IllegalStateException(
                    closed
                            ? "the queue is closed"
                            : "a queue belongs to the thread that opened it, " + owner.getName());
        }
    }

    /**
     * Waits for the pending requests, and disconnects.
     *
     * @throws IOException if a request that was not reaped has failed
     */
    @Override
    public void close() throws IOException {
        if (closed) {
            return;
        }
        requireOwner();
        boolean interrupted = false;
        try {
            while (!queue.isIdle()) {
                interrupted |= Thread.interrupted();
                if (queue.poll() == 0) {
                    queue.pause(Long.MAX_VALUE, () -> false);
                }
            }
            closed = true;
            queue.close(true);
        } finally {
            if (interrupted) {
                owner.interrupt();
            }
        }
        for (Completion<T> unreaped : completed) {
            unreaped.orThrow();
        }
    }
}
