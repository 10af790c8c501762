package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.StoreClosedException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.store.journal.Completions;
import io.blocklane.internal.server.store.journal.Journal;
import io.blocklane.internal.server.store.journal.Stopwatch;
import io.blocklane.internal.server.store.journal.Syncer;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import org.jctools.queues.atomic.MpscUnboundedAtomicArrayQueue;

/**
 * The writer thread, which is the only thread that changes a store. Requests that queue up while it works form its next
 * batch. A write takes this path:
 *
 * <ul>
 *   <li>{@link WriteBatcher} stages the write in the {@link Journal}, which puts the payload into free slots. Live data
 *       is never overwritten.
 *   <li>The journal commits the batch: it appends the records to the write-ahead log and applies them to the block map.
 *       Write-back writes are acknowledged now.
 *   <li>The {@link Syncer} makes the batch durable by group commit, on its own threads, and acknowledges the other
 *       writes.
 *   <li>Between batches, {@link Housekeeping} starts checkpoints, and frees replaced slots once a payload sync
 *       covers the change.
 * </ul>
 *
 * <p>The writer is <em>running</em>; <em>stalled</em>, leaving requests queued while {@link Housekeeping#cannotTakeWrites};
 * <em>stopping</em>, serving what is queued but refusing new actions; or <em>drained</em>, refusing requests too and
 * leaving a last checkpoint. If the store fails, the thread keeps running and answers every request with an error.
 */
final class StoreWriter {
    private static final int MAX_BATCH = 128;
    /** Ends a batch of large writes early, so that the first of them does not wait for the last. */
    private static final int MAX_BATCH_BYTES = 512 * 1024;

    private static final int QUEUE_CHUNK = 4096;

    interface Action {
        void run() throws IOException;
    }

    private final Metadata metadata;
    private final Syncer syncer;
    private final Housekeeping housekeeping;
    private final WriteBatcher batcher;
    private final CheckpointClock clock;
    private final StoreHealth health;
    /** The queue has no limit of its own: the transports' credits bound the number of outstanding requests. */
    private final Queue<VolumeIo> requests = new MpscUnboundedAtomicArrayQueue<>(QUEUE_CHUNK);

    private final Queue<Runnable> actions = new ConcurrentLinkedQueue<>();
    private final Journal journal;
    private final StoreState state;
    private final StoreScheduler scheduler;
    private final StoreScheduler.Worker worker;
    /** Held to queue an action and to begin stopping, so that every action is either refused or run. */
    private final Object admission = new Object();

    private final Stopwatch turn = new Stopwatch();
    private final LongAdder stalledNanos = new LongAdder();
    private final long spinNanos;
    private final Stopwatch stall = new Stopwatch();
    private volatile boolean stopping;
    /** Set once the stopping writer has emptied its queues. Later requests are refused. */
    private volatile boolean drained;

    StoreWriter(
            StoreScheduler scheduler,
            Metadata metadata,
            Devices devices,
            Headroom headroom,
            SpaceLimiter capacity,
            StoreState state,
            BlockReader reader,
            StoreHealth health,
            long lastSequence,
            Duration spin) {
        spinNanos = spin.toNanos();
        this.scheduler = scheduler;
        worker = scheduler.newWorker("store-writer", this::step);
        this.metadata = metadata;
        this.health = health;
        this.state = state;
        clock = state.clock();
        SlotDevice slots = devices.slots();
        journal = new Journal(state.log(), slots, state.allocator(), state.map(), lastSequence);
        syncer = new Syncer(
                scheduler, metadata, slots, journal, state.log(), state.watermark(), clock, health, worker::wake);
        housekeeping = new Housekeeping(scheduler::nanoTime, state, journal, syncer, devices, headroom, capacity);
        batcher = new WriteBatcher(journal, state.map(), reader, syncer, headroom, capacity, health);
    }

    void start() {
        syncer.start();
        worker.start();
    }

    Syncer syncer() {
        return syncer;
    }

    /** The longest time that the writer or a sync thread has spent on its current batch or sync. */
    Duration busy() {
        return Collections.max(List.of(turn.elapsed(), syncer.currentRound()));
    }

    Duration stalls() {
        return Duration.ofNanos(stalledNanos.sum());
    }

    void submit(VolumeIo io) {
        requests.add(io);
        worker.wake();
        if (drained) {
            refuseRequests();
        }
    }

    private void refuseRequests() {
        synchronized (admission) {
            for (VolumeIo io = requests.poll(); io != null; io = requests.poll()) {
                Completions.complete(io, Status.UNAVAILABLE);
            }
        }
    }

    /**
     * Creates the volume, unless it exists. The volume becomes visible only once its metadata is on disk, so that no
     * journal record can refer to a volume that a crash would lose.
     */
    synchronized void createVolume(VolumeSpec spec) throws IOException {
        if (state.volumes().get(spec.id()) == null) {
            AtomicReference<StoredVolume> created = new AtomicReference<>();
            runDurably(() -> created.set(state.volumes().create(spec)));
            run(() -> state.volumes().open(requireNonNull(created.get())));
        }
    }

    /** Applies a change to the snapshot trees, and waits until the change and every earlier write are on disk. */
    void changeTree(StoreChange change) throws IOException {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        await(() -> state.treeChanges().add(change, done), done);
    }

    private void await(Runnable action, CompletableFuture<Boolean> done) throws IOException {
        synchronized (admission) {
            if (stopping) {
                throw new StoreClosedException();
            }
            actions.add(action);
        }
        worker.wake();
        try {
            scheduler.await(done);
        } catch (CompletionException e) {
            throw new IOException(requireNonNull(e.getCause()).getMessage(), e);
        }
    }

    /** Runs the action on the writer thread, between two batches, and waits for it. */
    void run(Action action) throws IOException {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        await(
                () -> {
                    try {
                        health.check();
                        action.run();
                        done.complete(true);
                    } catch (IOException | RuntimeException | Error e) {
                        if (!(e instanceof NoSpaceException)) {
                            health.fail(e);
                        }
                        done.completeExceptionally(e);
                    }
                },
                done);
    }

    /** Runs a change to the metadata, and waits until it is on disk. */
    void runDurably(Action action) throws IOException {
        run(action);
        try {
            metadata.sync();
        } catch (IOException e) {
            // The change is written but not synced, and its caller will see a failure. Fail the store, so that nothing
            // builds on that change.
            health.fail(e);
            health.check();
        }
    }

    /** Waits until every acknowledged write is on disk. */
    void flush() throws IOException {
        CompletableFuture<Boolean> durable = new CompletableFuture<>();
        VolumeIo barrier = new VolumeIo(BufferSlice.allocate(0), () -> durable.complete(true));
        run(() -> syncer.completeAfterPayloadSync(List.of(barrier)));
        scheduler.await(durable);
        if (barrier.status() != Status.OK) {
            health.check();
            throw new NoSpaceException("sync the journal");
        }
    }

    void numberChangesFrom(long sequence) {
        journal.numberFrom(sequence);
    }

    /** Serves what is queued, and leaves a checkpoint so that the next start replays nothing. */
    void stop() throws InterruptedException {
        synchronized (admission) {
            stopping = true;
        }
        worker.wake();
        worker.join();
        syncer.stop();
    }

    private long step() {
        try {
            if (!drained
                    && stopping
                    && requests.isEmpty()
                    && actions.isEmpty()
                    && !state.treeChanges().hasRequests()) {
                drained = true;
                refuseRequests();
            }
            return drained ? finish() : takeTurn();
        } catch (RuntimeException | Error e) {
            // Fail the store but keep the thread running, so that waiting callers get an error instead of hanging.
            health.fail(e);
            return StoreScheduler.AGAIN;
        }
    }

    private long takeTurn() {
        if (stall.isRunning()) {
            long waited = stall.stop();
            stalledNanos.add(requests.isEmpty() ? 0 : waited);
        }
        turn.start();
        boolean wrote = takeBatch();
        for (Runnable action = actions.poll(); action != null; action = actions.poll()) {
            action.run();
        }
        boolean busy = runHousekeeping();
        failStuckTreeChanges();
        turn.stop();
        if (!busy && wrote) {
            spin();
        }
        if (busy || wrote) {
            return StoreScheduler.AGAIN;
        }
        if (shouldLeaveQueued()) {
            stall.start();
        } else if (!requests.isEmpty() || stopping) {
            return StoreScheduler.AGAIN;
        }
        return health.isOk() ? Math.max(StoreScheduler.AGAIN, housekeeping.nanosToNextBeat()) : Housekeeping.BEAT_NANOS;
    }

    private long finish() {
        if (clock.isWriting() && health.isOk() && !syncer.isOutOfSpace()) {
            return Housekeeping.BEAT_NANOS;
        }
        if (health.isOk()) {
            housekeeping.checkpoint();
            // If a full disk has held up an earlier checkpoint, no new one was started, and the earlier one may not
            // cover the last writes. So sync them explicitly.
            syncer.requestPayloadSync();
        }
        return StoreScheduler.DONE;
    }

    private boolean takeBatch() {
        int count = 0;
        for (long bytes = 0; count < MAX_BATCH && bytes < MAX_BATCH_BYTES && !shouldLeaveQueued(); count++) {
            VolumeIo io = requests.poll();
            if (io == null) {
                break;
            }
            bytes += io.length();
            if (health.isOk() && housekeeping.cannotTakeWrites()) {
                // The disk is full. If it were only slow, shouldLeaveQueued would have ended the loop.
                Completions.complete(io, Status.NO_SPACE);
            } else {
                batcher.add(io);
            }
        }
        batcher.commit();
        return count > 0;
    }

    /** Whether writes must stall. On a full disk the syncer cannot catch up, so requests fail rather than wait. */
    private boolean shouldLeaveQueued() {
        return housekeeping.cannotTakeWrites() && health.isOk() && !syncer.isOutOfSpace();
    }

    private boolean runHousekeeping() {
        try {
            return health.isOk() && housekeeping.run();
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
            return true;
        }
    }

    private void failStuckTreeChanges() {
        try {
            if (state.treeChanges().hasRequests()) {
                health.check();
                if (syncer.isOutOfSpace()) {
                    throw new NoSpaceException("write a checkpoint");
                }
            }
        } catch (IOException e) {
            state.treeChanges().fail(e);
        }
    }

    /** Polls briefly for more work. Waking a parked writer would cost the poller as much as the write costs here. */
    @SuppressWarnings("ThreadPriorityCheck") // only speed depends on it
    private void spin() {
        long start = System.nanoTime();
        while (requests.isEmpty() && actions.isEmpty() && System.nanoTime() - start < spinNanos) {
            Thread.yield();
        }
    }
}
