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
    public interface Sequel {
        void run() throws IOException;
    }

    private final StoreScheduler scheduler;
    private final StoreHealth health;
    private final StallWatch watch;
    private final Queue<Sequel> sequels = new ConcurrentLinkedQueue<>();
    private Runnable wakeWriter = () -> {};
    /** A job counts only once the scheduler has taken it, because a refused job has no sequel. */
    private int unfinished;

    public BlockingJobs(StoreScheduler scheduler, StoreHealth health, StallWatch watch) {
        this.scheduler = scheduler;
        this.health = health;
        this.watch = watch;
    }

    /** Call this before the writer starts. Its first turn runs the sequels of any earlier jobs. */
    public void wakeWriterBy(Runnable wake) {
        wakeWriter = wake;
    }

    public void read(Runnable job, Sequel sequel) {
        scheduler.read(wrap(job, sequel));
        unfinished++;
    }

    public void write(Runnable job, Sequel sequel) {
        scheduler.write(wrap(job, sequel));
        unfinished++;
    }

    private Runnable wrap(Runnable job, Sequel sequel) {
        return () -> {
            int ticket = watch.begin();
            try {
                job.run();
            } catch (RuntimeException | Error e) {
                health.fail(e);
            }
            watch.end(ticket);
            sequels.add(sequel);
            wakeWriter.run();
        };
    }

    public boolean hasSequels() {
        return !sequels.isEmpty();
    }

    public void runSequels() {
        for (Sequel sequel = sequels.poll(); sequel != null; sequel = sequels.poll()) {
            unfinished--;
            try {
                sequel.run();
            } catch (IOException | RuntimeException | Error e) {
                health.fail(e);
            }
        }
    }

    public boolean isIdle() {
        return unfinished == 0;
    }
}
