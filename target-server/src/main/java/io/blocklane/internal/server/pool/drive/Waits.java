package io.blocklane.internal.server.pool.drive;

import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.common.SystemClock;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/** Waits for work on drives, without depending on that work ever ending. */
public final class Waits {
    private static final long POLL_MILLIS = 50;

    private Waits() {}

    /** Waits until all the work has ended, well or not, or until {@code enough} is true. */
    public static void forAll(Collection<? extends CompletableFuture<?>> work, BooleanSupplier enough)
            throws InterruptedIOException {
        CompletableFuture<?> all = Futures.all(work.stream()).handle((result, failure) -> true);
        while (!all.isDone() && !enough.getAsBoolean()) {
            try {
                all.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
            } catch (TimeoutException | ExecutionException e) {
                // The loop looks again.
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("the server is stopping");
            }
        }
    }

    /** A condition that becomes true after that time. */
    public static BooleanSupplier after(Duration time) {
        long start = System.nanoTime();
        return () -> System.nanoTime() - start > time.toNanos();
    }

    /** Runs the work in the background, and throws if it has not ended in time. */
    public static <T> T within(Duration limit, Path directory, Detached.Work<T> work) throws IOException {
        return within(limit, directory, Detached.start(work));
    }

    public static <T> T within(Duration limit, Path directory, CompletableFuture<T> result) throws IOException {
        forAll(List.of(result), after(limit));
        if (!result.isDone()) {
            throw new IOException(directory + " has not answered for " + limit.toSeconds() + " s");
        }
        if (result.isCompletedExceptionally()
                && result.handle((value, failure) -> causeOf(failure)).join() instanceof RuntimeException refusal) {
            throw refusal;
        }
        return SystemClock.INSTANCE.await(result);
    }

    public static boolean hasSucceeded(CompletableFuture<?> work) {
        return work.isDone() && !work.isCompletedExceptionally();
    }

    /** Why the work has failed, or has not ended. */
    public static String problemOf(CompletableFuture<?> work) {
        return work.handle((result, failure) ->
                        failure == null ? "" : String.valueOf(causeOf(failure).getMessage()))
                .getNow("it does not answer");
    }

    private static Throwable causeOf(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }
}
