package io.blocklane.client.internal.multipath;

import io.blocklane.client.internal.session.Daemons;
import io.blocklane.client.internal.session.Operation;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Multipath} queue behind a mount's own methods. Any thread may submit requests. The mount's thread,
 * {@code blocklane-mount}, drives the queue and runs the completions.
 *
 * <p>After {@link #close}, new requests are refused, and the thread exits once the accepted ones have completed. If the
 * thread fails, its connections are closed, and every present or future request fails with the cause. Each request
 * completes exactly once.
 */
public final class SharedQueue {
    private final Multipath queue;
    private final Queue<Request> submitted = new ConcurrentLinkedQueue<>();

    /**
     * Every request that has not completed. Only the thread that removes a request completes it, so a request that two
     * threads refuse at once completes only once.
     */
    private final Set<Request> unfinished = ConcurrentHashMap.newKeySet();

    private final Thread thread = Daemons.create("blocklane-mount", this::run);
    private volatile boolean closing;
    private volatile boolean ended;
    private volatile @Nullable Throwable crash;

    public SharedQueue(Multipath queue) {
        this.queue = queue;
    }

    public void start() {
        thread.start();
    }

    /** @param onEnd runs before the future completes, and even if that was cancelled */
    public CompletableFuture<Void> submit(Request request, Duration deadline, Request.Completion onEnd) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        request.withDeadline(deadline, failure -> {
            if (!unfinished.remove(request)) {
                return;
            }
            try {
                onEnd.ended(failure);
            } finally {
                if (failure == null) {
                    done.complete(null);
                } else {
                    done.completeExceptionally(failure);
                }
            }
        });
        unfinished.add(request);
        if (closing || ended) {
            refuse(request);
        } else {
            submitted.add(request);
            queue.wake();
        }
        return done;
    }

    /**
     * Submits a request and waits for it. An interrupt does not end the wait, because the target may still be using the
     * caller's buffer.
     */
    public <T> T await(Supplier<CompletableFuture<T>> request) throws IOException {
        if (Thread.currentThread() == thread) {
            throw new IllegalStateException(
                    "a blocking call would stop the mount's own thread: chain an asynchronous one");
        }
        try {
            return request.get().join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
        }
    }

    void run(QueuedCommand command, int rail, Duration deadline) throws IOException {
        Request request = Request.of(command);
        request.rail = rail;
        await(() -> submit(request, deadline, unused -> {}));
    }

    public long readSize(MountState mount, Duration deadline) throws IOException {
        QueuedCommand query = new QueuedCommand(Operation.READ_SIZE);
        run(query, Request.ANY_RAIL, deadline);
        mount.resize(query.outcome());
        return mount.geometry().size();
    }

    private void run() {
        BooleanSupplier hasNews = () -> !submitted.isEmpty() || (closing && queue.isIdle());
        try {
            while (!closing || !submitted.isEmpty() || !queue.isIdle()) {
                for (Request request = submitted.poll(); request != null; request = submitted.poll()) {
                    queue.submit(request);
                }
                if (queue.poll() == 0) {
                    queue.pause(Long.MAX_VALUE, hasNews);
                }
            }
            queue.close(false);
        } catch (IOException | RuntimeException | Error e) {
            crash = e;
            queue.abort("the mount's thread has failed: " + e);
        } finally {
            ended = true;
            submitted.clear();
            unfinished.forEach(this::refuse);
        }
    }

    private void refuse(Request request) {
        Throwable cause = crash;
        request.fail(
                cause == null
                        ? new IOException("the mount is closed")
                        : new IOException("the mount's thread has failed, so open a new mount: " + cause, cause));
        request.end();
    }

    /** Waits for the requests in flight. */
    public void close() throws InterruptedIOException {
        closing = true;
        queue.wakeNow();
        try {
            if (Thread.currentThread() != thread) {
                thread.join();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while closing the mount");
        }
    }
}
