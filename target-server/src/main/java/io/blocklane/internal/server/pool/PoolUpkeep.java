package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.common.PeriodicTask;
import io.blocklane.internal.server.pool.change.Sweeper;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.move.CopyScheduler;
import io.blocklane.internal.server.pool.state.DriveMonitor;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.state.SyncPoints;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A pool's background work. One thread watches the drives and starts copies, and never waits for a drive. The chores
 * that may wait run beside it, one round at a time.
 */
final class PoolUpkeep {
    private static final Logger LOG = LoggerFactory.getLogger(PoolUpkeep.class);

    /** By default, the drives are checked every half second, and the chores run every 10 s. */
    private static final int CHECKS_PER_STALL = 10;

    private static final int STALLS_PER_CHORES = 2;

    private final PoolState state;
    private final PoolOptions options;
    private final DriveMonitor monitor;
    private final CopyScheduler scheduler;
    private final Sweeper sweeper;
    private final DriveAdmin admin;
    private final Semaphore events;
    private final Thread watcher = new Thread(this::watch, "pool-watch");
    private CompletableFuture<?> chores = CompletableFuture.completedFuture(true);
    private BooleanSupplier choresAreDue = () -> true;
    private boolean quiet;
    private volatile boolean stopping;

    /** @param events gets a permit whenever something has changed that may need work */
    PoolUpkeep(
            PoolState state,
            PoolOptions options,
            DriveMonitor monitor,
            CopyScheduler scheduler,
            Sweeper sweeper,
            DriveAdmin admin,
            Semaphore events) {
        this.state = state;
        this.options = options;
        this.monitor = monitor;
        this.scheduler = scheduler;
        this.sweeper = sweeper;
        this.admin = admin;
        this.events = events;
        watcher.setDaemon(true);
    }

    void start() {
        watcher.start();
    }

    private void watch() {
        try {
            while (!stopping) {
                PeriodicTask.guard(this::check);
                if (events.tryAcquire(options.stallTime().toNanos() / CHECKS_PER_STALL, TimeUnit.NANOSECONDS)) {
                    events.drainPermits();
                    choresAreDue = () -> true;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized void check() {
        monitor.check();
        scheduler.startDueWork();
        if (!quiet && chores.isDone() && choresAreDue.getAsBoolean()) {
            choresAreDue = Waits.after(options.stallTime().multipliedBy(STALLS_PER_CHORES));
            chores = Detached.start(() -> {
                PeriodicTask.guard(this::doChores);
                return true;
            });
        }
    }

    private void doChores() {
        try {
            new SyncPoints(state).recordIfDue();
            sweeper.sweep(0);
            admin.removeReplacedDrives();
            admin.publishPaths();
        } catch (IOException e) {
            LOG.debug("The pool's upkeep is tried again later: {}", e.getMessage());
        }
    }

    /** Ends the background work, and runs the last. The drives are watched until then, so that no wait is endless. */
    void stop(Detached.Work<Boolean> last) throws IOException {
        List<CompletableFuture<?>> running;
        synchronized (this) {
            quiet = true;
            running = new ArrayList<>(scheduler.stop());
            running.add(chores);
            var unused = monitor.stop();
        }
        try {
            Waits.forAll(running, Waits.after(options.hangTime().multipliedBy(2)));
            // A task that is still running could change a copy after the stop has been recorded as clean.
            if (running.stream().allMatch(CompletableFuture::isDone)) {
                var unused = last.run();
            }
        } catch (IOException e) {
            LOG.warn("The next start compares the mirrors' latest writes: {}", e.getMessage());
        } finally {
            stopping = true;
            events.release();
        }
    }
}
