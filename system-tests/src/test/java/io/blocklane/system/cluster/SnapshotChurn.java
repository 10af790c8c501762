package io.blocklane.system.cluster;

import io.blocklane.internal.api.Api;
import io.blocklane.system.Background;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * An administrator who takes and deletes snapshots through any node, faults or not. This changes the catalog, and makes
 * each replica sync its store, which writes alone seldom do.
 */
final class SnapshotChurn implements AutoCloseable {
    private static final int KEPT = 3;
    private static final int MAX_PAUSE_MILLIS = 3000;
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    private final ProcessCluster cluster;
    private final String volume;
    private final Random random = new Random(1);
    private final Semaphore wakeUps = new Semaphore(0);
    private final AtomicInteger taken = new AtomicInteger();
    private final CompletableFuture<Void> running;
    private volatile boolean stopping;
    private volatile boolean resting;

    SnapshotChurn(ProcessCluster cluster, String volume) {
        this.cluster = cluster;
        this.volume = volume;
        running = Background.start(this::run);
    }

    /** Cuts the present pause short. */
    void hurry() {
        wakeUps.release();
    }

    void setResting(boolean rest) {
        resting = rest;
    }

    int taken() {
        return taken.get();
    }

    private void run() throws IOException {
        for (int count = 0; !stopping; count++) {
            try {
                if (!resting) {
                    replaceOldest(ProcessCluster.NODES.get(random.nextInt(ProcessCluster.NODES.size())), "s" + count);
                }
            } catch (CompletionException | NoSuchFileException e) {
                // That node is down or cut off. The next turn deletes what this one may have left.
            }
            pause();
        }
    }

    private void pause() {
        try {
            if (wakeUps.tryAcquire(random.nextInt(MAX_PAUSE_MILLIS), TimeUnit.MILLISECONDS)) {
                wakeUps.drainPermits();
            }
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    private void replaceOldest(String node, String name) throws IOException {
        String request = "{'names': ['" + volume + "@" + name + "']}";
        if (cluster.send(node, "POST", "/v1/snapshots", request, TIMEOUT).statusCode() == 200) {
            taken.incrementAndGet();
        }
        HttpResponse<String> listing = cluster.send(node, "GET", "/v1/volumes/" + volume + "/snapshots", "", TIMEOUT);
        if (listing.statusCode() == 200) {
            List<Api.SnapshotView> snapshots = List.of(Api.JSON.readValue(listing.body(), Api.SnapshotView[].class));
            for (Api.SnapshotView old : snapshots.subList(0, Math.max(0, snapshots.size() - KEPT))) {
                cluster.send(node, "DELETE", "/v1/snapshots/" + old.name(), "", TIMEOUT);
            }
        }
    }

    @Override
    public void close() {
        stopping = true;
        hurry();
        running.join();
    }
}
