package io.blocklane.internal.server.store.device;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/** The production scheduler: one thread for each task, and thread pools for blocking reads and writes. */
public final class ThreadScheduler implements StoreScheduler {
    private static final Duration KEEP_IDLE_THREAD = Duration.ofMinutes(1);

    private final ThreadPoolExecutor readers;
    private final ThreadPoolExecutor writers;

    /** @param threads the size of each pool */
    public ThreadScheduler(int threads) {
        this(threads, Thread::new);
    }

    ThreadScheduler(int threads, ThreadFactory factory) {
        readers = newPool("store-reader", threads, factory);
        writers = newPool("store-slot-writer", threads, factory);
    }

    /**
     * The queue has no lock, so a poller that submits a read never waits behind a reader. A ForkJoinPool would not do:
     * when it cannot start a thread, it throws but keeps the job, and may then run none of the later ones.
     */
    private static ThreadPoolExecutor newPool(String name, int threads, ThreadFactory factory) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads, threads, KEEP_IDLE_THREAD.toSeconds(), TimeUnit.SECONDS, new LinkedTransferQueue<>(), work -> {
                    Thread thread = factory.newThread(work);
                    thread.setName(name);
                    thread.setDaemon(true);
                    return thread;
                });
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** If this throws, the job will never run, so the caller may fail the request and reuse it. */
    private static void submit(ThreadPoolExecutor pool, Runnable job) {
        // The pool may or may not have queued the job when it fails to start a thread. Whoever claims it first decides.
        AtomicBoolean claimed = new AtomicBoolean();
        Runnable once = () -> {
            if (!claimed.getAndSet(true)) {
                job.run();
            }
        };
        try {
            pool.execute(once);
        } catch (OutOfMemoryError outOfThreads) {
            if (!claimed.getAndSet(true)) {
                pool.remove(once);
                throw outOfThreads;
            }
        }
    }

    @Override
    public Worker newWorker(String name, Task task) {
        return new ThreadWorker(name, task);
    }

    @Override
    public void read(Runnable read) {
        submit(readers, read);
    }

    @Override
    public void write(Runnable write) {
        submit(writers, write);
    }

    @Override
    public void finishJobs() throws InterruptedException {
        for (ThreadPoolExecutor pool : List.of(readers, writers)) {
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
