package io.blocklane.internal.server.store.device;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;

/**
 * Runs a store's background work, and provides its clock. A store starts threads and waits only through this interface,
 * so a crash test can run the whole store on one thread, in an order that a seed decides.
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

        /** Ends the worker's current pause or, if it is not pausing, its next one. */
        void wake();

        /** Waits until the task is done. Returns at once if it was never started. */
        void join() throws InterruptedException;
    }

    Worker newWorker(String name, Task task);

    /** Runs a read that may wait for the disk. Throws {@link RejectedExecutionException} after {@link #finishJobs}. */
    void read(Runnable read);

    /** Like {@link #read}, but on threads that no read can occupy. */
    void write(Runnable write);

    void finishJobs() throws InterruptedException;

    /** Like {@link CompletableFuture#join}. */
    void await(CompletableFuture<?> done);

    long nanoTime();
}
