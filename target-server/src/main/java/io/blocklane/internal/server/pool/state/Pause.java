package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.io.PooledVolume;
import io.blocklane.internal.server.pool.io.Router;
import io.blocklane.internal.server.pool.io.VolumeLock;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Holds back the changes to some volumes until it is closed. Reads go on. */
public final class Pause implements AutoCloseable {
    private final List<VolumeLock> locks;

    private Pause(List<VolumeLock> locks) {
        this.locks = locks;
    }

    /**
     * Returns once the earlier changes have ended on every copy.
     *
     * @param hopeless whether to give up, because a drive that they wait for is stalled
     */
    public static Pause of(Router router, Collection<Long> volumes, BooleanSupplier hopeless) throws IOException {
        Pause pause = new Pause(volumes.stream()
                .flatMap(id -> router.find(id).stream())
                .map(PooledVolume::pause)
                .toList());
        List<CompletableFuture<Boolean>> held =
                pause.locks.stream().map(VolumeLock::held).toList();
        boolean paused = false;
        try {
            Waits.forAll(held, hopeless);
            paused = held.stream().allMatch(CompletableFuture::isDone);
        } finally {
            if (!paused) {
                pause.close();
            }
        }
        if (!paused) {
            throw new IOException("a drive does not answer: see `blocklane drive list`");
        }
        return pause;
    }

    /** Waits for the changes that are in flight, and pauses each volume only for as long as its own take. */
    public static void awaitEarlierChanges(Router router, Collection<Long> volumes, BooleanSupplier hopeless)
            throws IOException {
        for (long volume : volumes) {
            of(router, List.of(volume), hopeless).close();
        }
    }

    @Override
    public void close() {
        locks.forEach(VolumeLock::close);
    }
}
