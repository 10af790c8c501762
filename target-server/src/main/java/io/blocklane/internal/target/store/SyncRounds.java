package io.blocklane.internal.target.store;

import io.blocklane.internal.target.volume.Latencies;
import io.blocklane.internal.target.volume.VolumeIo;
import io.blocklane.internal.target.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * A thread that puts things on disk, in rounds that all waiters share. A waiter never joins a round that has begun,
 * since that round may have missed its write. On a full disk, it tries again until a round succeeds.
 */
final class SyncRounds {
    private static final long FULL_DISK_RETRY_MILLIS = 250;

    interface Sync {
        void run() throws IOException;
    }

    private final Sync sync;
    private final Health health;
    private final Latencies latencies;
    private final Runnable afterRound;
    private final Thread thread;
    private final Stopwatch busy = new Stopwatch();

    private List<VolumeIo> waiting = new ArrayList<>();
    private List<VolumeIo> round = new ArrayList<>();
    private boolean wanted;
    private boolean stopping;
    private volatile boolean outOfSpace;

    SyncRounds(String name, Sync sync, Health health, Latencies latencies, Runnable afterRound) {
        this.sync = sync;
        this.health = health;
        this.latencies = latencies;
        this.afterRound = afterRound;
        thread = new Thread(this::run, name);
    }

    void start() {
        thread.start();
    }

    /** How long the round that is under way has taken so far. */
    Duration currentRound() {
        return busy.elapsed();
    }

    boolean isOutOfSpace() {
        return outOfSpace;
    }

    /** Asks for another round, which completes each of {@code ios}. */
    synchronized void request(List<VolumeIo> ios) {
        for (int i = 0; i < ios.size(); i++) {
            waiting.add(ios.get(i));
        }
        wanted = true;
        notifyAll();
    }

    /** Finishes what was asked for first. */
    void stop() throws InterruptedException {
        synchronized (this) {
            stopping = true;
            notifyAll();
        }
        thread.join();
    }

    private void run() {
        try {
            while (awaitRound()) {
                busy.start();
                Status status = trySync();
                latencies.record(busy.stop());
                outOfSpace = status == Status.NO_SPACE;
                for (int i = 0; i < round.size(); i++) {
                    round.get(i).complete(status);
                }
                round.clear();
                afterRound.run();
            }
        } catch (InterruptedException e) {
            health.fail(e);
        }
    }

    private synchronized boolean awaitRound() throws InterruptedException {
        while (!wanted && !stopping) {
            wait(outOfSpace ? FULL_DISK_RETRY_MILLIS : 0);
            wanted |= outOfSpace;
        }
        List<VolumeIo> empty = round;
        round = waiting;
        waiting = empty;
        boolean was = wanted;
        wanted = false;
        return was;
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
        } catch (IOException | RuntimeException e) {
            // After a failed fsync the kernel forgets the pages it lost, so a second try would succeed and lie.
            health.fail(e);
            return Status.UNAVAILABLE;
        }
    }
}
