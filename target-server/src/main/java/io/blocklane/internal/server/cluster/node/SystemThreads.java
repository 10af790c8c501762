package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.server.common.PeriodicTask;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** The real threads of a node. */
public final class SystemThreads implements NodeThreads {
    private static final long TICK_MILLIS = 100;

    private final ExecutorService background = Executors.newCachedThreadPool(task -> new Thread(task, "cluster"));
    private final ExecutorService serial = Executors.newSingleThreadExecutor(task -> new Thread(task, "catalog"));
    private final ScheduledExecutorService ticker =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "cluster-ticker"));

    @Override
    public Executor background() {
        return background;
    }

    @Override
    public Executor serial() {
        return serial;
    }

    @Override
    public void start(String name, Worker worker) {
        new Thread(
                        () -> {
                            while (worker.step()) {}
                        },
                        name)
                .start();
    }

    @Override
    public void startTicker(Runnable tick) {
        var unused =
                ticker.scheduleWithFixedDelay(() -> PeriodicTask.guard(tick), 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    public void stopTicker() {
        CompletableFuture.runAsync(ticker::shutdown, ticker).join();
    }

    @Override
    public void close() {
        serial.shutdown();
        background.shutdown();
    }
}
