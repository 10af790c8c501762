package io.blocklane.internal.server.store.device;

import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Runs the writer thread's work that may wait for the disk on other threads, so that other changes go on meanwhile.
 * Reads and writes have separate threads, so a write does not queue behind slow reads. Writer thread only.
 */
public final class BlockingJobs {
    /** The writer thread's part of a job, which runs once the blocking part is over. */
    public interface Callback {
        void run() throws IOException;
    }

    private final StoreScheduler scheduler;
    private final StoreHealth health;
    private final StallWatch watch;
    private final Queue<Callback> callbacks = new ConcurrentLinkedQueue<>();
    private Runnable wakeWriter = () -> {};
    /** A job counts only once the scheduler has taken it, because a refused job has no callback. */
    private int unfinished;

    public BlockingJobs(StoreScheduler scheduler, StoreHealth health, StallWatch watch) {
        this.scheduler = scheduler;
        this.health = health;
        this.watch = watch;
    }

    /** Call this before the writer starts. Its first turn runs the callbacks of any earlier jobs. */
    public void wakeWriterBy(Runnable wake) {
        wakeWriter = wake;
    }

    public void read(Runnable job, Callback callback) {
        scheduler.read(wrap(job, callback));
        unfinished++;
    }

    public void write(Runnable job, Callback callback) {
        scheduler.write(wrap(job, callback));
        unfinished++;
    }

    private Runnable wrap(Runnable job, Callback callback) {
        return () -> {
            int ticket = watch.begin();
            try {
                job.run();
            } catch (RuntimeException | Error e) {
                health.fail(e);
            }
            watch.end(ticket);
            callbacks.add(callback);
            wakeWriter.run();
        };
    }

    public boolean hasCallbacks() {
        return !callbacks.isEmpty();
    }

    public void runCallbacks() {
        for (Callback callback = callbacks.poll(); callback != null; callback = callbacks.poll()) {
            unfinished--;
            try {
                callback.run();
            } catch (IOException | RuntimeException | Error e) {
                health.fail(e);
            }
        }
    }

    public boolean isIdle() {
        return unfinished == 0;
    }
}
