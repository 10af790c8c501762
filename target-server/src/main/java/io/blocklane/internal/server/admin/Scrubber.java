package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.Volumes;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs one scrub at a time, at a bounded rate, and keeps the last one's findings. */
public final class Scrubber implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Scrubber.class);
    private static final long DEFAULT_RATE = 200 << 20;
    private static final double NANOS_PER_SECOND = 1e9;
    /** How far a scrub may fall behind its rate and still catch up afterwards. */
    private static final long SLACK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Supplier<CatalogState> catalog;
    private final Volumes store;
    private final Runnable onFinished;
    private @Nullable Run run;

    Scrubber(Supplier<CatalogState> catalog, Volumes store, Runnable onFinished) {
        this.onFinished = onFinished;
        this.catalog = catalog;
        this.store = store;
    }

    /** Starts a scrub. If one is already running, this only changes its rate. */
    synchronized Api.ScrubView start(Api.NewScrub request) {
        long rate = Objects.requireNonNullElse(request.rate(), DEFAULT_RATE);
        if (rate < Volume.MAX_TRANSFER) {
            throw CatalogException.invalid("a scrub reads at least 1 MiB a second");
        }
        if (run == null || !run.thread.isAlive()) {
            run = new Run(rate);
            run.thread.start();
        }
        run.rate = rate;
        return status();
    }

    synchronized Api.ScrubView status() {
        return run == null
                ? new Api.ScrubView(Api.ScrubState.NEVER, 0, 0, 0, List.of(), 0, List.of(), List.of(), List.of(), null)
                : new Api.ScrubView(
                        run.state,
                        run.checked.get(),
                        run.total,
                        run.found(),
                        run.damage.ranges(),
                        run.repairs.blocks(),
                        run.repairs.ranges(),
                        List.copyOf(run.differingGroups),
                        List.copyOf(run.differingVolumes),
                        run.error);
    }

    @Override
    public synchronized void close() {
        if (run != null) {
            run.stopping = true;
            LockSupport.unpark(run.thread);
            run.ended.join();
        }
    }

    private final class Run implements Volumes.ScrubVisitor {
        final Thread thread = new Thread(this::scrub, "scrub");
        final CompletableFuture<Boolean> ended = new CompletableFuture<>();
        final DamageList damage = new DamageList();
        final DamageList repairs = new DamageList();
        final List<Integer> differingGroups = new CopyOnWriteArrayList<>();
        final Queue<String> differingVolumes = new ConcurrentLinkedQueue<>();
        final AtomicLong checked = new AtomicLong();
        final long total = store.space().used();
        volatile long rate;
        volatile boolean stopping;
        volatile Api.ScrubState state = Api.ScrubState.RUNNING;
        volatile @Nullable String error;
        private long due = System.nanoTime();

        Run(long rate) {
            this.rate = rate;
        }

        long found() {
            return damage.blocks() + repairs.blocks();
        }

        private void scrub() {
            try {
                store.scrub(this);
                onFinished.run();
                state = Api.ScrubState.FINISHED;
                LOG.info(
                        "The scrub has checked {} bytes, and found {} damaged blocks, of which {} are repaired",
                        checked,
                        found(),
                        repairs.blocks());
            } catch (IOException | RuntimeException e) {
                error = stopping ? null : String.valueOf(e.getMessage());
                state = stopping ? Api.ScrubState.STOPPED : Api.ScrubState.FAILED;
                LOG.warn("The scrub ended early: {}", e.getMessage());
            } finally {
                ended.complete(true);
            }
        }

        @Override
        public void checked(int bytes) throws IOException {
            checked.addAndGet(bytes);
            due += Math.max(0, System.nanoTime() - SLACK_NANOS - due) + (long) (bytes * NANOS_PER_SECOND / rate);
            while (!stopping && due - System.nanoTime() > 0) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            if (stopping) {
                throw new InterruptedIOException("it was stopped");
            }
        }

        @Override
        public void repaired(long id, long offset) {
            var unused = repairs.add(catalog.get(), id, offset);
        }

        @Override
        public void replicasDiffer(int group) {
            differingGroups.add(group);
        }

        @Override
        public void copiesDiffer(long id) {
            Optional.ofNullable(catalog.get().namesById().get(id)).ifPresent(name -> {
                LOG.error("The two copies of '{}' have different digests", name);
                differingVolumes.add(name);
            });
        }

        @Override
        public void damaged(long id, long offset) {
            damage.add(catalog.get(), id, offset)
                    .ifPresent(range -> LOG.error("The scrub found '{}' damaged at offset {}", range.volume(), offset));
        }
    }
}
