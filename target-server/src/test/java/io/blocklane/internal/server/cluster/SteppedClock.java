package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.cluster.node.NodeThreads;
import io.blocklane.internal.server.common.Clock;
import io.blocklane.internal.server.common.SystemClock;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * A clock that only the test advances, and the threads of all nodes, which are the test's own thread. Where real code
 * would block, this runs the other queued work instead.
 */
final class SteppedClock implements Clock {
    static final Duration TICK = Duration.ofMillis(50);

    /** A replica's store is real, and completes reads on threads of its own. This bounds the wait for one. */
    private static final Duration STORE_TIMEOUT = Duration.ofSeconds(30);

    private final List<Threads> nodes = new CopyOnWriteArrayList<>();
    private final List<Runnable> onTick = new ArrayList<>();
    private volatile long now;

    /** The work of one node. None of it runs while the node is frozen. */
    final class Threads implements NodeThreads {
        private final Queue<Runnable> background = new ConcurrentLinkedQueue<>();
        private final Queue<Runnable> serial = new ConcurrentLinkedQueue<>();
        private final List<Worker> idleWorkers = new ArrayList<>();
        private Runnable ticker = () -> {};
        boolean frozen;

        @Override
        public Executor background() {
            return background::add;
        }

        @Override
        public Executor serial() {
            return serial::add;
        }

        @Override
        public void start(String name, Worker worker) {
            idleWorkers.add(worker);
        }

        @Override
        public void startTicker(Runnable tick) {
            ticker = tick;
        }

        @Override
        public void stopTicker() {
            ticker = () -> {};
        }

        @Override
        public void close() {
            nodes.remove(this);
        }

        private boolean stepWorker() {
            Optional<Worker> ready =
                    idleWorkers.stream().filter(Worker::isReady).findFirst();
            ready.ifPresent(worker -> {
                idleWorkers.remove(worker);
                if (worker.step()) {
                    idleWorkers.add(worker);
                }
            });
            return ready.isPresent();
        }
    }

    Threads newThreads() {
        Threads threads = new Threads();
        nodes.add(threads);
        return threads;
    }

    void onTick(Runnable action) {
        onTick.add(action);
    }

    @Override
    public long nanoTime() {
        return now;
    }

    /** Advances the time, and runs all that falls due meanwhile. */
    @Override
    public void sleep(Duration time) {
        long end = now + time.toNanos();
        while (now < end) {
            long nextTick = (now / TICK.toNanos() + 1) * TICK.toNanos();
            now = Math.min(end, nextTick);
            if (now == nextTick) {
                onTick.forEach(Runnable::run);
                running().forEach(node -> node.ticker.run());
                while (runOneTask()) {}
            }
        }
    }

    private Stream<Threads> running() {
        return nodes.stream().filter(node -> !node.frozen);
    }

    /** Background tasks go last, because they may wait for the others. */
    private boolean runOneTask() {
        return running().anyMatch(node -> runNext(node.serial))
                || running().anyMatch(Threads::stepWorker)
                || running().anyMatch(node -> runNext(node.background));
    }

    private static boolean runNext(Queue<Runnable> tasks) {
        Runnable task = tasks.poll();
        if (task != null) {
            task.run();
        }
        return task != null;
    }

    @Override
    public <T> T await(CompletableFuture<T> future) throws IOException {
        runUntilDone(future);
        return SystemClock.INSTANCE.await(future);
    }

    @Override
    public <T> T join(CompletableFuture<T> future) {
        runUntilDone(future);
        return future.join();
    }

    private void runUntilDone(CompletableFuture<?> future) {
        long deadline = SystemClock.INSTANCE.after(STORE_TIMEOUT);
        while (!future.isDone()) {
            if (!runOneTask()) {
                assertThat(SystemClock.INSTANCE.hasReached(deadline))
                        .as("the code waits for something that no task will do")
                        .isFalse();
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
            }
        }
    }

    @Override
    public void awaitOn(Object monitor, BooleanSupplier condition, Duration timeout, String failure)
            throws IOException {
        long deadline = after(timeout);
        while (!condition.getAsBoolean()) {
            if (hasReached(deadline)) {
                throw new IOException(failure);
            }
            if (!runOneTask()) {
                sleep(TICK);
            }
        }
    }
}
