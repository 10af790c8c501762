package io.blocklane.internal.server.store.device;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;

/**
 * Runs a store's background work, and tells it the time. A store starts no thread and waits for nothing in any other
 * way, so the crash model can run all of it on one thread, in an order that a seed decides.
 */
public interface StoreScheduler {
    /** What a step returns to be called again at once. */
    long AGAIN = 0;

    long UNTIL_WOKEN = Long.MAX_VALUE;
    long DONE = -1;

    interface Task {
        /** Does a bounded piece of work, and returns {@link #DONE} or the nanoseconds until the next piece is due. */
        long step();
    }

    /** Calls one task's steps, one after the other. */
    interface Worker {
        void start();

        /** Ends the pause that is under way, or else the next one. */
        void wake();

        /** Waits until the task is done. Returns at once if it was never started. */
        void join() throws InterruptedException;
    }

    Worker newWorker(String name, Task task);

    /** Runs a read that may wait for the disk. Throws {@link RejectedExecutionException} after {@link #finishReads}. */
    void read(Runnable read);

    void finishReads() throws InterruptedException;

    /** Like {@link CompletableFuture#join}. */
    void await(CompletableFuture<?> done);

    long nanoTime();
}
