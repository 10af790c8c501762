package io.blocklane.internal.server.pool.drive;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs work that a hung drive may block for good, on threads that nothing has to wait for. */
public final class Detached {
    private static final long IDLE_SECONDS = 30;

    private static final Executor THREADS = Executors.newCachedThreadPool(daemons("pool-background"));

    public interface Work<T> {
        T run() throws IOException;
    }

    private Detached() {}

    public static <T> CompletableFuture<T> start(Work<T> work) {
        return start(work, THREADS);
    }

    static <T> CompletableFuture<T> start(Work<T> work, Executor executor) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return work.run();
                    } catch (IOException e) {
                        throw new CompletionException(e);
                    }
                },
                executor);
    }

    /** A queue of work with that many threads. They end when they are idle, so it need not be shut down. */
    public static Executor queue(String name, int threads) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads, threads, IDLE_SECONDS, TimeUnit.SECONDS, new LinkedTransferQueue<>(), daemons(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    static ThreadFactory daemons(String name) {
        return work -> {
            Thread thread = new Thread(work, name);
            thread.setDaemon(true);
            return thread;
        };
    }
}
