package io.blocklane.internal.server.common;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * The time, and every way to wait for it to pass. Code that takes its clock as an argument can be tested in one thread,
 * with a clock that the test advances.
 */
public interface Clock {

    /** As {@link System#nanoTime}: only the difference between two readings means anything. */
    long nanoTime();

    /** Whether the time has reached an earlier reading plus some delay. */
    default boolean hasReached(long deadline) {
        return nanoTime() - deadline >= 0;
    }

    /** The reading that the clock will have after that delay. */
    default long after(Duration delay) {
        return nanoTime() + delay.toNanos();
    }

    void sleep(Duration time) throws InterruptedIOException;

    /** Waits for the future, and throws its failure as an {@link IOException}. */
    <T> T await(CompletableFuture<T> future) throws IOException;

    /** Waits for a future that does not fail. An interrupt does not end the wait. */
    <T> T join(CompletableFuture<T> future);

    /**
     * Waits on a monitor that the caller holds, until the condition is true.
     *
     * @param failure the message of the exception at the timeout
     */
    void awaitOn(Object monitor, BooleanSupplier condition, Duration timeout, String failure) throws IOException;
}
