package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.volume.Completions;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Group commit: a thread that runs one sync operation in rounds, each of which serves all the requests that are
 * waiting. A request never joins a round that has begun, because that round's sync may have missed its write.
 *
 * <p>The thread is idle until a round is requested. If a round finds the disk full, its requests fail and the thread is
 * <em>out of space</em>: it retries every 250 ms until a round succeeds. Any other error fails the store, after which
 * rounds fail their requests without syncing.
 */
final class GroupCommit {
    private static final long FULL_DISK_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    interface Sync {
        void run() throws IOException;
    }

    private final Sync sync;
    private final StoreHealth health;
    private final Latencies latencies;
    private final Runnable whenIdle;
    private final StoreScheduler scheduler;
    private final StoreScheduler.Worker worker;
    private final Stopwatch busy = new Stopwatch();

    private List<VolumeIo> waiting = new ArrayList<>();
    private List<VolumeIo> round = new ArrayList<>();
    private boolean wanted;
    private boolean stopping;
    private long lastRound;
    private volatile boolean outOfSpace;
    private final AtomicLong answeredRounds = new AtomicLong();

    /** @param whenIdle runs after a round, unless another has been requested by then */
    GroupCommit(
            StoreScheduler scheduler,
            String name,
            Sync sync,
            StoreHealth health,
            Latencies latencies,
            Runnable whenIdle) {
        this.sync = sync;
        this.health = health;
        this.latencies = latencies;
        this.whenIdle = whenIdle;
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

    /** Whether another round has been requested. */
    synchronized boolean isWanted() {
        return wanted;
    }

    /** The number of rounds for which a request was waiting. */
    long answeredRounds() {
        return answeredRounds.get();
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

    /** Stops the thread, after it has finished the rounds already requested. */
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
        answeredRounds.addAndGet(round.isEmpty() ? 0 : 1);
        Completions.completeAll(round, status);
        if (!isWanted()) {
            whenIdle.run();
        }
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
            // Never retry: after a failed fsync the kernel forgets the pages it lost, so a second fsync would report
            // success for data that is not on disk.
            health.fail(e);
            return Status.UNAVAILABLE;
        }
    }
}
