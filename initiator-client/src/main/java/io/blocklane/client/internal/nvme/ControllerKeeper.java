package io.blocklane.client.internal.nvme;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Daemons;
import io.blocklane.client.internal.session.Outcome;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Runs a session's admin queue on a thread of its own, {@code blocklane-nvme-admin}. A controller ends unless it gets
 * keep-alives, and the thread that drives an {@code IoQueue} may be away for any length of time. With each keep-alive
 * the thread also looks for a change of the namespace's size or of its leader.
 *
 * <p>After the first failure the thread sends nothing more. Any thread may call this class.
 */
final class ControllerKeeper {
    private static final long KEEP_ALIVE_MILLIS = 2000;

    interface Query<T> {
        T run() throws IOException;
    }

    private final NamespaceQueries namespace;
    private final Runnable onFailure;
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(work -> Daemons.create("blocklane-nvme-admin", work));
    private final AtomicBoolean sizeChanged = new AtomicBoolean();
    private final AtomicBoolean leaderChanged = new AtomicBoolean();
    private volatile @Nullable IOException failure;
    private NamespaceQueries.@Nullable State last;

    ControllerKeeper(NamespaceQueries namespace, Runnable onFailure) {
        this.namespace = namespace;
        this.onFailure = onFailure;
    }

    void start() {
        var unused = thread.scheduleWithFixedDelay(
                () -> attempt(() -> {
                    namespace.admin().keepAlive();
                    return inspect();
                }),
                KEEP_ALIVE_MILLIS,
                KEEP_ALIVE_MILLIS,
                TimeUnit.MILLISECONDS);
    }

    /** Only a query may call this. */
    NamespaceQueries.State inspect() throws IOException {
        NamespaceQueries.State now = namespace.state();
        if (last != null && now.size() != last.size()) {
            sizeChanged.set(true);
        }
        if (last != null && now.accessChanges() != last.accessChanges()) {
            leaderChanged.set(true);
        }
        last = now;
        return now;
    }

    /** Removes and returns a change that has not been reported yet. */
    Outcome.Notice takeNotice() {
        if (sizeChanged.get() && sizeChanged.getAndSet(false)) {
            return Outcome.Notice.SIZE_CHANGED;
        }
        return leaderChanged.get() && leaderChanged.getAndSet(false)
                ? Outcome.Notice.LEADER_CHANGED
                : Outcome.Notice.NONE;
    }

    /** Runs the query on the admin queue's thread. If it fails, the result is empty, and {@link #check} throws. */
    <T> CompletableFuture<Optional<T>> submit(Query<T> query) {
        return CompletableFuture.supplyAsync(() -> attempt(query), thread);
    }

    <T> T await(Query<T> query) throws IOException {
        return submit(query).join().orElseThrow(() -> requireNonNull(failure));
    }

    private <T> Optional<T> attempt(Query<T> query) {
        try {
            return failure == null ? Optional.of(query.run()) : Optional.empty();
        } catch (IOException | RuntimeException | Error e) {
            failure = e instanceof IOException known ? known : new IOException(e.toString(), e);
            onFailure.run();
            return Optional.empty();
        }
    }

    void check() throws IOException {
        IOException cause = failure;
        if (cause != null) {
            throw cause;
        }
    }

    /** Closes the admin queue once its thread is free. The queue uses none of the caller's memory, so that can wait. */
    CompletableFuture<?> close() {
        if (thread.isShutdown()) {
            return CompletableFuture.completedFuture(true);
        }
        failure = new IOException("the session is closed");
        CompletableFuture<?> closed = CompletableFuture.runAsync(namespace.admin()::close, thread);
        thread.shutdown();
        return closed;
    }
}
