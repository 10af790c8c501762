package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.StallWatch;
import io.blocklane.internal.server.store.device.StoreClosedException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.store.device.WriteBehind;
import io.blocklane.internal.server.store.journal.Journal;
import io.blocklane.internal.server.store.journal.Stopwatch;
import io.blocklane.internal.server.store.journal.Syncer;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.space.SlotSupply;
import io.blocklane.internal.server.store.write.InlinePolicy;
import io.blocklane.internal.server.store.write.PendingWrite;
import io.blocklane.internal.server.store.write.PollerWrites;
import io.blocklane.internal.server.store.write.SpaceLimiter;
import io.blocklane.internal.server.store.write.Stager;
import io.blocklane.internal.server.store.write.WritePipeline;
import io.blocklane.internal.server.volume.Completions;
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
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import org.jctools.queues.atomic.MpscUnboundedAtomicArrayQueue;

/**
 * The writer thread, which is the only thread that changes the block map, the allocator and the snapshot trees.
 * Requests that queue up while it works form its next batch. A write takes this path:
 *
 * <ul>
 *   <li>The payload goes to free slots, so live data is never overwritten. A poller does that itself for an aligned
 *       write that is not inline, unless the store writes through the page cache (see {@link PollerWrites}). The
 *       {@link WritePipeline} stages the rest.
 *   <li>The {@link Journal} commits the batch: it appends the records to the write-ahead log and applies them to the
 *       block map. Write-back writes are acknowledged now.
 *   <li>The {@link Syncer} makes the batch durable by group commit, on its own threads, and acknowledges the other
 *       writes.
 *   <li>Between batches, {@link Housekeeping} starts checkpoints, and frees replaced slots once a payload sync
 *       covers the change.
 * </ul>
 *
 * <p>The writer is in one of four states:
 *
 * <ul>
 *   <li><em>Running</em>: it serves requests and actions.
 *   <li><em>Stalled</em>: requests stay in the queue while {@link Housekeeping#cannotTakeWrites}. If a full disk is the
 *       cause, they fail instead.
 *   <li><em>Stopping</em>: it serves what is queued, and refuses new actions.
 *   <li><em>Drained</em>: it refuses requests too, and writes a last checkpoint.
 * </ul>
 *
 * <p>If the store fails, the thread keeps running and answers every request with an error.
 */
final class StoreWriter {

    private static final int QUEUE_CHUNK = 4096;

    /** How often a stopping writer looks whether the pollers' last transfers are over. */
    private static final long STOP_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    interface Action {
        void run() throws IOException;
    }

    private final Metadata metadata;
    private final Syncer syncer;
    private final Housekeeping housekeeping;
    private final PollerWrites pollerWrites;
    private final WritePipeline pipeline;
    private final SlotSupply supply;
    private final StallWatch watch;
    private final CheckpointClock clock;
    private final StoreHealth health;
    /** The queue has no limit of its own: the transports' credits bound the number of outstanding requests. */
    private final Queue<PendingWrite> requests = new MpscUnboundedAtomicArrayQueue<>(QUEUE_CHUNK);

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
            WriteBehind writeBehind,
            StallWatch watch,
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
        journal = new Journal(state.log(), writeBehind, state.allocator(), state.map(), lastSequence);
        syncer = new Syncer(
                scheduler,
                metadata,
                slots,
                writeBehind,
                journal,
                state.log(),
                state.watermark(),
                clock,
                health,
                worker::wake);
        this.watch = watch;
        supply = new SlotSupply(state.allocator(), headroom);
        housekeeping = new Housekeeping(
                scheduler::nanoTime, state, journal, syncer, devices, headroom, capacity, supply, watch);
        Stager stager = new Stager(slots, writeBehind, reader);
        InlinePolicy inline = new InlinePolicy(slots.path(), syncer::answeredRounds);
        pollerWrites = new PollerWrites(slots, state.map(), supply, stager, inline, watch, this::enqueue);
        pipeline = new WritePipeline(
                new WritePipeline.Parts(
                        state.map(), state.allocator(), state.treeChanges(), reader, capacity, state.jobs(), health),
                stager,
                inline,
                journal,
                syncer,
                slots.path());
        state.jobs().wakeWriterBy(worker::wake);
    }

    void start() {
        syncer.start();
        worker.start();
    }

    Syncer syncer() {
        return syncer;
    }

    /** The longest time that a batch, a sync or a transfer that is under way has taken so far. */
    Duration busy() {
        return Collections.max(List.of(turn.elapsed(), syncer.currentRound(), watch.longestWait()));
    }

    Duration stalls() {
        return Duration.ofNanos(stalledNanos.sum());
    }

    void submit(VolumeIo io) {
        pollerWrites.stageOrPassOn(io);
    }

    private void enqueue(PendingWrite write) {
        requests.add(write);
        worker.wake();
        if (drained) {
            refuseRequests();
        }
    }

    private void refuseRequests() {
        synchronized (admission) {
            for (PendingWrite write = requests.poll(); write != null; write = requests.poll()) {
                Completions.complete(write.io(), Status.UNAVAILABLE);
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
            run(() -> created.set(state.volumes().create(spec)));
            syncMetadata();
            run(() -> state.volumes().open(requireNonNull(created.get())));
        }
    }

    /** Applies a change to the snapshot trees, and waits until it and every acknowledged write are on disk. */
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

    /**
     * Writes records of the store's user, and waits until they are on disk. This runs on the caller's thread, because
     * it may have to wait for a checkpoint that is being written.
     */
    void writeRecords(MetadataBatch changes) throws IOException {
        if (stopping) {
            throw new StoreClosedException();
        }
        health.check();
        try {
            metadata.write(changes);
        } catch (NoSpaceException | StoreClosedException e) {
            throw e;
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
            health.check();
        }
        syncMetadata();
    }

    private void syncMetadata() throws IOException {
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

    long nextSequence() {
        return journal.committedSequence() + 1;
    }

    void numberChangesFrom(long sequence) {
        journal.setMinimumSequence(sequence);
    }

    /** Serves what is queued, and leaves a checkpoint so that the next start replays nothing. */
    void stop() throws InterruptedException {
        supply.close();
        synchronized (admission) {
            stopping = true;
        }
        worker.wake();
        worker.join();
        syncer.stop();
    }

    private long step() {
        try {
            if (!drained && stopping && isIdle()) {
                drained = true;
                refuseRequests();
            }
            return drained ? finish() : takeTurn();
        } catch (IOException | RuntimeException | Error e) {
            // Fail the store but keep the thread running, so that waiting callers get an error instead of hanging.
            health.fail(e);
            return StoreScheduler.AGAIN;
        }
    }

    /**
     * A poller adds its write to {@code requests} and then ends its watch. Checking the two in the opposite order could
     * therefore miss that write.
     */
    private boolean isIdle() {
        return watch.isIdle()
                && requests.isEmpty()
                && pipeline.isIdle()
                && state.jobs().isIdle()
                && actions.isEmpty()
                && !state.treeChanges().hasRequests();
    }

    private long takeTurn() {
        if (stall.isRunning()) {
            long waited = stall.stop();
            stalledNanos.add(requests.isEmpty() ? 0 : waited);
        }
        turn.start();
        state.jobs().runCallbacks();
        pipeline.resumePaused();
        boolean tookRequests = takeBatch();
        pipeline.commitBatch();
        boolean acknowledged = pipeline.takeWriteBackAcknowledged();
        for (Runnable action = actions.poll(); action != null; action = actions.poll()) {
            action.run();
        }
        boolean busy = runHousekeeping();
        failStuckTreeChanges();
        turn.stop();
        // Spinning pays only after a write-back write, whose host sends its next one at once. A sync outlasts the spin.
        if (!busy && acknowledged) {
            spin();
        }
        if (busy || tookRequests) {
            return StoreScheduler.AGAIN;
        }
        if (shouldLeaveQueued()) {
            stall.start();
        } else if (!requests.isEmpty() || pipeline.hasReady()) {
            return StoreScheduler.AGAIN;
        }
        if (stopping) {
            return isIdle() ? StoreScheduler.AGAIN : STOP_POLL_NANOS;
        }
        return health.isOk() ? Math.max(StoreScheduler.AGAIN, housekeeping.nanosToNextBeat()) : Housekeeping.BEAT_NANOS;
    }

    private long finish() throws IOException {
        if (clock.isWriting() && health.isOk() && !syncer.isOutOfSpace()) {
            return Housekeeping.BEAT_NANOS;
        }
        if (health.isOk()) {
            housekeeping.startCheckpoint();
            // If a full disk has held up an earlier checkpoint, no new one was started, and the earlier one may not
            // cover the last writes. So sync them explicitly.
            syncer.requestPayloadSync();
        }
        return StoreScheduler.DONE;
    }

    private boolean takeBatch() {
        int count = 0;
        for (long bytes = 0;
                count < WritePipeline.MAX_BATCH && bytes < WritePipeline.MAX_BATCH_BYTES && !shouldLeaveQueued();
                count++) {
            PendingWrite write = pipeline.hasReady() ? pipeline.nextReady() : requests.poll();
            if (write == null) {
                break;
            }
            bytes += write.io().length();
            if (syncer.isOutOfSpace() && health.isOk() && housekeeping.cannotTakeWrites()) {
                pipeline.finishUnapplied(write, Status.NO_SPACE);
            } else {
                pipeline.advance(write);
            }
        }
        return count > 0;
    }

    /** Whether writes must stall. On a full disk the syncer cannot catch up, so requests fail rather than wait. */
    private boolean shouldLeaveQueued() {
        return housekeeping.cannotTakeWrites() && health.isOk() && !syncer.isOutOfSpace();
    }

    private boolean runHousekeeping() {
        try {
            return health.isOk() && housekeeping.run(stopping);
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
        while (requests.isEmpty()
                && actions.isEmpty()
                && !pipeline.hasReady()
                && !state.jobs().hasCallbacks()
                && System.nanoTime() - start < spinNanos) {
            Thread.yield();
        }
    }
}
