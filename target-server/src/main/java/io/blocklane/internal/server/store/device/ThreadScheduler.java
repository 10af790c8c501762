package io.blocklane.internal.server.store.device;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The production scheduler: one thread for each task, and thread pools for blocking reads and writes. */
public final class ThreadScheduler implements StoreScheduler {
    private final ForkJoinPool readers;
    private final ForkJoinPool writers;

    /** @param threads the size of each pool */
    public ThreadScheduler(int threads) {
        readers = newPool("store-reader", threads);
        writers = newPool("store-slot-writer", threads);
    }

    /** A ForkJoinPool's queues have no common lock, so a poller that submits a read never waits behind a reader. */
    private static ForkJoinPool newPool(String name, int threads) {
        return new ForkJoinPool(
                threads,
                pool -> {
                    ForkJoinWorkerThread thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
                    thread.setName(name);
                    return thread;
                },
                null,
                true);
    }

    @Override
    public Worker newWorker(String name, Task task) {
        return new ThreadWorker(name, task);
    }

    @Override
    public void read(Runnable read) {
        readers.execute(read);
    }

    @Override
    public void write(Runnable write) {
        writers.execute(write);
    }

    @Override
    public void finishJobs() throws InterruptedException {
        for (ForkJoinPool pool : List.of(readers, writers)) {
            pool.shutdown();
            pool.awaitTermination(Long.MAX_VALUE, TimeUnit.SECONDS);
        }
    }

    @Override
    public void await(CompletableFuture<?> done) {
        done.join();
    }

    @Override
    public long nanoTime() {
        return System.nanoTime();
    }

    private static final class ThreadWorker implements Worker {
        private final Task task;
        private final Thread thread;
        private volatile boolean woken;
        private volatile boolean parked;

        ThreadWorker(String name, Task task) {
            this.task = task;
            thread = new Thread(this::work, name);
        }

        private void work() {
            while (true) {
                woken = false;
                long pause = task.step();
                if (pause == DONE) {
                    return;
                }
                if (pause != AGAIN) {
                    parked = true;
                    if (!woken) {
                        LockSupport.parkNanos(pause);
                    }
                    parked = false;
                }
            }
        }

        @Override
        public void start() {
            thread.start();
        }

        @Override
        public void wake() {
            // Every write calls this method, so it is kept to one volatile read while the task is busy.
            if (!woken) {
                woken = true;
                if (parked) {
                    LockSupport.unpark(thread);
                }
            }
        }

        @Override
        public void join() throws InterruptedException {
            thread.join();
        }
    }
}
