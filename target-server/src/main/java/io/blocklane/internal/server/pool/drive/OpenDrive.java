package io.blocklane.internal.server.pool.drive;

import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A drive whose store is open. Nothing that is called on it waits for a hung drive for good: the caller is released
 * when the drive is {@link #lose lost}, at the latest. A lost drive stays so, and gets a new instance if it returns.
 * This class is thread-safe.
 */
public final class OpenDrive {
    private static final int CORES_PER_QUEUE = 4;
    private static final int MAX_QUEUES = 4;

    public interface Call<T> {
        T on(Store store) throws IOException;
    }

    private final String id;
    private final Path path;
    private final Store store;
    private final DriveDevice device;
    private final Duration stallTime;
    private final List<DriveQueue> queues = new ArrayList<>();
    private final Latencies latencies = new Latencies();

    /** One thread writes the pool's records, so that a late write cannot overtake a newer one. */
    private final Executor recorder = Detached.queue("pool-records", 1);

    /** When each write of records that has not ended was requested. */
    private final Queue<Long> recordingSince = new ConcurrentLinkedQueue<>();

    private final AtomicInteger abandonedCalls = new AtomicInteger();
    private final AtomicBoolean lost = new AtomicBoolean();
    private final AtomicBoolean closing = new AtomicBoolean();
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
    private volatile @Nullable String movedFrom;

    /** @param stallTime how long the drive may take to answer before it counts as stalled */
    public OpenDrive(String id, Path path, Store store, Duration stallTime) throws IOException {
        this.id = id;
        this.path = path;
        this.store = store;
        this.stallTime = stallTime;
        device = DriveDevice.of(path);
        int count = Math.max(1, Math.min(MAX_QUEUES, Runtime.getRuntime().availableProcessors() / CORES_PER_QUEUE));
        for (int i = 0; i < count; i++) {
            queues.add(new DriveQueue(latencies));
        }
        queues.forEach(queue -> queue.start("drive-queue"));
    }

    public String id() {
        return id;
    }

    public Path path() {
        return path;
    }

    public void noteMovedFrom(String oldPath) {
        movedFrom = oldPath;
    }

    /** Where the drive was before this run, if that is somewhere else. */
    public Optional<String> movedFrom() {
        return Optional.ofNullable(movedFrom);
    }

    public DriveDevice device() {
        return device;
    }

    /** The store, for calls that do not wait for the disk. */
    public Store store() {
        return store;
    }

    public Latencies.Sample latencies() {
        return latencies.sample();
    }

    public Optional<Volume> find(long volume) {
        return store.find(volume).map(stored -> new DriveVolume(this, stored));
    }

    public boolean has(long volume) {
        return store.find(volume).isPresent();
    }

    void submit(VolumeIo io) {
        queues.get((int) (Thread.currentThread().getId() % queues.size())).submit(io);
    }

    /** How many requests the drive has not answered. */
    public int load() {
        int load = 0;
        for (int i = 0; i < queues.size(); i++) {
            load += queues.get(i).load();
        }
        return load;
    }

    /** See {@link DriveQueue#abandon}. */
    public void abandon(Predicate<VolumeIo> unwanted) {
        queues.forEach(queue -> queue.abandon(unwanted));
    }

    /** For how long the oldest request, or write of records, has been waiting for the drive. */
    public Duration longestWait() {
        Long since = recordingSince.peek();
        return Duration.ofNanos(Math.max(
                since == null ? 0 : System.nanoTime() - since,
                queues.stream().mapToLong(DriveQueue::longestWaitNanos).max().orElse(0)));
    }

    public boolean isStalled() {
        return longestWait().compareTo(stallTime) > 0;
    }

    /** Whether the drive is stalled, or one step of its store has taken as long. A call then has little hope. */
    public boolean isSlow() {
        return isStalled() || store.condition().busy().compareTo(stallTime) > 0;
    }

    public boolean isLost() {
        return lost.get();
    }

    /** Whether the drive takes requests, however slowly. */
    public boolean isWorking() {
        return !isLost() && store.condition().failure() == null;
    }

    public boolean isResponsive() {
        return isWorking() && !isStalled();
    }

    /** Whether the drive is responsive, and nothing that was given up on can still change it. */
    public boolean isDependable() {
        return isResponsive() && abandonedCalls.get() == 0 && queues.stream().noneMatch(DriveQueue::hasAbandoned);
    }

    public <T> CompletableFuture<T> start(Call<T> call) {
        return Detached.start(() -> call.on(store));
    }

    /** Notes that nobody waits for a call any more, although it may still take effect. */
    public void giveUp(CompletableFuture<?> call) {
        if (call.isDone()) {
            return;
        }
        abandonedCalls.incrementAndGet();
        var unused = call.whenComplete((result, failure) -> abandonedCalls.decrementAndGet());
    }

    /** Runs a call that may take long, and waits for it unless the drive is lost. */
    public <T> T call(Call<T> call) throws IOException {
        return await(start(call), this::isLost);
    }

    /** Runs a call for which others wait, and gives it up if the drive is slow. */
    public <T> T callBriefly(Call<T> call) throws IOException {
        return awaitBriefly(start(call));
    }

    /** Runs a call on several drives at once, as {@link #callBriefly} does. */
    public static void callBrieflyOnEach(List<OpenDrive> drives, Call<Boolean> call) throws IOException {
        List<CompletableFuture<Boolean>> results =
                drives.stream().map(drive -> drive.start(call)).toList();
        try {
            for (int i = 0; i < drives.size(); i++) {
                drives.get(i).awaitBriefly(results.get(i));
            }
        } finally {
            IntStream.range(0, drives.size()).forEach(i -> drives.get(i).giveUp(results.get(i)));
        }
    }

    private <T> T awaitBriefly(CompletableFuture<T> result) throws IOException {
        return await(result, () -> isLost() || isSlow());
    }

    /** Applies a change as {@link #callBriefly} does. */
    public void apply(StoreChange change) throws IOException {
        callBriefly(own -> {
            own.apply(change);
            return true;
        });
    }

    private <T> T await(CompletableFuture<T> result, BooleanSupplier hopeless) throws IOException {
        Waits.forAll(List.of(result), hopeless);
        if (!result.isDone()) {
            giveUp(result);
            throw new IOException("the drive at " + path + (isLost() ? " is offline" : " does not answer"));
        }
        return SystemClock.INSTANCE.await(result);
    }

    /** Runs a write of records, after all earlier ones. */
    public <T> CompletableFuture<T> record(Call<T> write) {
        recordingSince.add(System.nanoTime());
        return Detached.start(
                () -> {
                    try {
                        return write.on(store);
                    } finally {
                        recordingSince.remove();
                    }
                },
                recorder);
    }

    /** Fails all requests, and leaves the store open until {@link #lose}. */
    public void isolate() {
        if (!lost.getAndSet(true)) {
            queues.forEach(DriveQueue::close);
        }
    }

    /** Completes as the result of {@link #lose} does. */
    public CompletableFuture<Boolean> closed() {
        return closed;
    }

    /**
     * Fails all requests, and closes the store in the background. The future tells whether every acknowledged write is
     * on disk. It does not complete while the drive hangs.
     */
    public CompletableFuture<Boolean> lose() {
        isolate();
        if (!closing.getAndSet(true)) {
            var unused = start(own -> {
                        own.close();
                        return own.isSynced();
                    })
                    .whenComplete((synced, failure) -> closed.complete(failure == null && synced));
        }
        return closed;
    }
}
