package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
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
import io.blocklane.internal.server.volume.VolumeChange;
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

/** The one thread that changes a store. Whatever queues up while it works becomes its next batch. */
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
    /** Bounded by the transports' credits. */
    private final Queue<VolumeIo> requests = new MpscUnboundedAtomicArrayQueue<>(QUEUE_CHUNK);

    private final Queue<Runnable> actions = new ConcurrentLinkedQueue<>();
    private final Journal journal;
    private final StoreState state;
    private final StoreScheduler scheduler;
    private final StoreScheduler.Worker worker;
    /** Held to queue an action and to stop, so that an action is either refused or run. */
    private final Object admission = new Object();

    private final Stopwatch turn = new Stopwatch();
    private final LongAdder stalledNanos = new LongAdder();
    private final long spinNanos;
    private final Stopwatch stall = new Stopwatch();
    private volatile boolean stopping;
    /** The writer takes no more requests. */
    private volatile boolean drained;

    StoreWriter(
            StoreScheduler scheduler,
            Metadata metadata,
            SlotDevice slots,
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
        journal = new Journal(state.log(), slots, state.allocator(), state.map(), lastSequence);
        syncer = new Syncer(
                scheduler, metadata, slots, journal, state.log(), state.watermark(), clock, health, worker::wake);
        housekeeping = new Housekeeping(scheduler::nanoTime, state, journal, syncer, slots, headroom, capacity);
        batcher = new WriteBatcher(journal, state.map(), reader, syncer, headroom, capacity, health);
    }

    void start() {
        syncer.start();
        worker.start();
    }

    Syncer syncer() {
        return syncer;
    }

    /** The longest of the threads' waits for the disk. */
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

    /** Does nothing if it exists. The journal cannot name it before it is on disk. */
    synchronized void createVolume(VolumeSpec spec) throws IOException {
        if (state.volumes().get(spec.id()) == null) {
            AtomicReference<StoredVolume> created = new AtomicReference<>();
            runDurably(() -> created.set(state.volumes().create(spec)));
            run(() -> state.volumes().open(requireNonNull(created.get())));
        }
    }

    /** Waits until the change is on disk, with every write before it. */
    void restructure(VolumeChange change) throws IOException {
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

    /** Runs it between two batches, and waits for it. */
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
            // The change is logged but not synced: carrying on would build on something that its caller thinks failed.
            health.fail(e);
            health.check();
        }
    }

    /** Waits until every acknowledged write is on disk. */
    void flush() throws IOException {
        CompletableFuture<Boolean> durable = new CompletableFuture<>();
        VolumeIo barrier = new VolumeIo(BufferSlice.allocate(0), () -> durable.complete(true));
        run(() -> syncer.completeWhenDurable(List.of(barrier)));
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
            // The thread lives on, so that whoever waits for it gets an error.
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
        boolean busy = keepHouse();
        failStuckRestructuring();
        turn.stop();
        if (!busy && wrote) {
            spin();
        }
        if (busy || wrote) {
            return StoreScheduler.AGAIN;
        }
        if (mustWait()) {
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
            // One that a full disk has held up is still being written, and may not cover the last writes.
            syncer.requestPayloadSync();
        }
        return StoreScheduler.DONE;
    }

    private boolean takeBatch() {
        int count = 0;
        for (long bytes = 0; count < MAX_BATCH && bytes < MAX_BATCH_BYTES && !mustWait(); count++) {
            VolumeIo io = requests.poll();
            if (io == null) {
                break;
            }
            bytes += io.length();
            if (health.isOk() && housekeeping.isBehind()) {
                Completions.complete(io, Status.NO_SPACE);
            } else {
                batcher.add(io);
            }
        }
        batcher.commit();
        return count > 0;
    }

    /** On a full disk the syncer cannot catch up, so requests fail rather than wait. */
    private boolean mustWait() {
        return housekeeping.isBehind() && health.isOk() && !syncer.isOutOfSpace();
    }

    private boolean keepHouse() {
        try {
            return health.isOk() && housekeeping.run();
        } catch (IOException | RuntimeException | Error e) {
            health.fail(e);
            return true;
        }
    }

    private void failStuckRestructuring() {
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

    /** Waking this thread would cost the poller as much as the next write costs here. */
    @SuppressWarnings("ThreadPriorityCheck") // only speed depends on it
    private void spin() {
        long start = System.nanoTime();
        while (requests.isEmpty() && actions.isEmpty() && System.nanoTime() - start < spinNanos) {
            Thread.yield();
        }
    }
}
