package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Waits that end in an {@link IOException} if they are interrupted, or last too long. */
final class Waiting {
    private Waiting() {}

    /** The caller holds the monitor. */
    static void until(Object monitor, BooleanSupplier condition, Duration timeout, String failure) throws IOException {
        long deadline = System.nanoTime() + timeout.toNanos();
        try {
            while (!condition.getAsBoolean()) {
                if (System.nanoTime() - deadline >= 0) {
                    throw new IOException(failure);
                }
                TimeUnit.NANOSECONDS.timedWait(monitor, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    static void sleep(Duration time) throws InterruptedIOException {
        try {
            TimeUnit.NANOSECONDS.sleep(time.toNanos());
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    static <T> T result(CompletableFuture<T> future) throws IOException {
        try {
            return future.get();
        } catch (ExecutionException e) {
            Throwable cause = requireNonNull(e.getCause());
            throw cause instanceof IOException failure ? failure : new IOException(cause.getMessage(), cause);
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    private static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("the server is stopping");
    }
}
