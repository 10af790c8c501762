package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * A thread that puts things on disk, in rounds that all waiters share. A waiter never joins a round that has begun,
 * since that round may have missed its write. On a full disk, it tries again until a round succeeds.
 */
final class GroupCommit {
    private static final long FULL_DISK_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    interface Sync {
        void run() throws IOException;
    }

    private final Sync sync;
    private final StoreHealth health;
    private final Latencies latencies;
    private final Runnable afterRound;
    private final StoreScheduler scheduler;
    private final StoreScheduler.Worker worker;
    private final Stopwatch busy = new Stopwatch();

    private List<VolumeIo> waiting = new ArrayList<>();
    private List<VolumeIo> round = new ArrayList<>();
    private boolean wanted;
    private boolean stopping;
    private long lastRound;
    private volatile boolean outOfSpace;

    GroupCommit(
            StoreScheduler scheduler,
            String name,
            Sync sync,
            StoreHealth health,
            Latencies latencies,
            Runnable afterRound) {
        this.sync = sync;
        this.health = health;
        this.latencies = latencies;
        this.afterRound = afterRound;
        this.scheduler = scheduler;
        worker = scheduler.newWorker(name, this::step);
    }

    void start() {
        worker.start();
    }

    /** How long the round that is under way has taken so far. */
    Duration currentRound() {
        return busy.elapsed();
    }

    boolean isOutOfSpace() {
        return outOfSpace;
    }

    /** Asks for another round, which completes each of {@code ios}. */
    void request(List<VolumeIo> ios) {
        synchronized (this) {
            for (int i = 0; i < ios.size(); i++) {
                waiting.add(ios.get(i));
            }
            wanted = true;
        }
        worker.wake();
    }

    /** Finishes what was asked for first. */
    void stop() throws InterruptedException {
        synchronized (this) {
            stopping = true;
        }
        worker.wake();
        worker.join();
    }

    private long step() {
        synchronized (this) {
            if (!wanted && stopping) {
                return StoreScheduler.DONE;
            }
            long untilRetry =
                    outOfSpace ? lastRound + FULL_DISK_RETRY_NANOS - scheduler.nanoTime() : StoreScheduler.UNTIL_WOKEN;
            if (!wanted && untilRetry > 0) {
                return untilRetry;
            }
            List<VolumeIo> empty = round;
            round = waiting;
            waiting = empty;
            wanted = false;
        }
        busy.start();
        Status status = trySync();
        latencies.record(busy.stop());
        outOfSpace = status == Status.NO_SPACE;
        lastRound = scheduler.nanoTime();
        Completions.completeAll(round, status);
        afterRound.run();
        return StoreScheduler.AGAIN;
    }

    private Status trySync() {
        if (!health.isOk()) {
            return Status.UNAVAILABLE;
        }
        try {
            sync.run();
            return Status.OK;
        } catch (NoSpaceException e) {
            return Status.NO_SPACE;
        } catch (IOException | RuntimeException | Error e) {
            // After a failed fsync the kernel forgets the pages it lost, so a second try would succeed and lie.
            health.fail(e);
            return Status.UNAVAILABLE;
        }
    }
}
