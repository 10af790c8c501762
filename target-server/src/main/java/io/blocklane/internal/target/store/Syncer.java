package io.blocklane.internal.target.store;

import io.blocklane.internal.target.volume.Latencies;
import io.blocklane.internal.target.volume.VolumeIo;
import io.blocklane.internal.target.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The thread that puts things on disk, in rounds that all waiters share. A waiter never joins a round that has begun,
 * since that round may have missed its write.
 */
final class Syncer {
    private static final long FULL_DISK_RETRY_MILLIS = 250;

    private final Metadata metadata;
    private final SlotDevice slots;
    private final Journal journal;
    private final CheckpointClock clock;
    private final Health health;
    private final Runnable afterMark;
    private final Thread thread = new Thread(this::run, "store-syncer");

    private List<VolumeIo> waiting = new ArrayList<>();
    private List<VolumeIo> round = new ArrayList<>();
    private boolean markWanted;
    private @Nullable Changes checkpoint;
    private boolean stopping;
    private final Latencies rounds = new Latencies();
    private final Stopwatch busy = new Stopwatch();
    private volatile long mark;
    private volatile boolean outOfSpace;

    Syncer(
            Metadata metadata,
            SlotDevice slots,
            Journal journal,
            CheckpointClock clock,
            Health health,
            Runnable afterMark) {
        this.metadata = metadata;
        this.slots = slots;
        this.journal = journal;
        this.clock = clock;
        this.health = health;
        this.afterMark = afterMark;
        mark = journal.committedSequence();
    }

    void start() {
        thread.start();
    }

    /** Every change up to this sequence number is on disk, payload included, and recovery knows it. */
    long mark() {
        return mark;
    }

    Latencies.Sample rounds() {
        return rounds.sample();
    }

    /** How long the round that is under way has taken so far. */
    Duration currentRound() {
        return busy.elapsed();
    }

    boolean isOutOfSpace() {
        return outOfSpace;
    }

    /**
     * Completes each of {@code ios} once all that is logged by now is on disk.
     *
     * @param payloadToo false if the log alone makes them durable
     */
    synchronized void completeWhenDurable(List<VolumeIo> ios, boolean payloadToo) {
        for (int i = 0; i < ios.size(); i++) {
            waiting.add(ios.get(i));
        }
        markWanted |= payloadToo;
        notifyAll();
    }

    synchronized void requestMark() {
        markWanted = true;
        notifyAll();
    }

    synchronized void write(Changes nextCheckpoint) {
        checkpoint = nextCheckpoint;
        requestMark();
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
            boolean more = true;
            while (more) {
                more = runRound();
            }
        } catch (InterruptedException e) {
            health.fail(e);
        }
    }

    private boolean runRound() throws InterruptedException {
        boolean withMark;
        Changes changes;
        synchronized (this) {
            if (outOfSpace && waiting.isEmpty() && !stopping) {
                pauseBeforeRetry();
            }
            while (waiting.isEmpty() && !markWanted && !stopping) {
                wait();
            }
            if (waiting.isEmpty() && !markWanted) {
                return false;
            }
            List<VolumeIo> empty = round;
            round = waiting;
            waiting = empty;
            withMark = markWanted;
            markWanted = false;
            changes = checkpoint;
            checkpoint = null;
        }
        busy.start();
        Status status = sync(withMark, changes);
        rounds.record(busy.stop());
        outOfSpace = status == Status.NO_SPACE;
        if (outOfSpace) {
            retryLater(changes);
        }
        for (int i = 0; i < round.size(); i++) {
            round.get(i).complete(status);
        }
        round.clear();
        if (withMark) {
            afterMark.run();
        }
        return true;
    }

    @SuppressWarnings("WaitNotInLoop") // an early wake-up only retries sooner
    private synchronized void pauseBeforeRetry() throws InterruptedException {
        wait(FULL_DISK_RETRY_MILLIS);
    }

    private synchronized void retryLater(@Nullable Changes unwritten) {
        markWanted |= !stopping;
        if (unwritten != null) {
            checkpoint = unwritten;
        }
    }

    private Status sync(boolean withMark, @Nullable Changes changes) {
        if (!health.isOk()) {
            return Status.UNAVAILABLE;
        }
        try {
            long sequence = withMark ? journal.committedSequence() : mark;
            if (sequence > mark) {
                slots.sync();
                metadata.write(new Changes().putNumber(Keys.MARK, sequence));
            }
            if (changes != null) {
                metadata.write(changes);
            }
            metadata.sync();
            mark = sequence;
            if (changes != null) {
                clock.finish();
            }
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
