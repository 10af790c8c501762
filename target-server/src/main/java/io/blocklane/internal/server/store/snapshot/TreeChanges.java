package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.volume.VolumeChange;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Changes to the trees of epochs. Each is part of a checkpoint, and writes wait until that is durable, so the journal
 * never spans one. An ordinary checkpoint goes first, which leaves that one little to do. Only the writer uses it.
 */
public final class TreeChanges {
    private record Request(VolumeChange change, long preparedBy, CompletableFuture<Boolean> done) {}

    private final VolumeTable volumes;
    private final CheckpointClock clock;
    private final Queue<Request> waiting = new ArrayDeque<>();
    private final List<Request> applied = new ArrayList<>();
    private long barrier;

    public TreeChanges(VolumeTable volumes, CheckpointClock clock) {
        this.volumes = volumes;
        this.clock = clock;
    }

    public void add(VolumeChange change, CompletableFuture<Boolean> done) {
        waiting.add(new Request(change, clock.next(), done));
    }

    public boolean needsCheckpoint() {
        return !waiting.isEmpty();
    }

    public boolean isUnderWay() {
        return !clock.isDurable(barrier);
    }

    /** Within a checkpoint. */
    public void apply(long nextSequence) {
        while (!waiting.isEmpty() && clock.isDurable(waiting.element().preparedBy())) {
            Request request = waiting.remove();
            applied.add(request);
            barrier = clock.next();
            try {
                volumes.restructure(request.change(), nextSequence);
            } catch (IOException e) {
                request.done().completeExceptionally(e);
            }
        }
    }

    /** Returns whether any of them may have done away with a volume. */
    public boolean answerDurable() {
        if (applied.isEmpty() || isUnderWay()) {
            return false;
        }
        boolean deleted = applied.stream()
                .map(Request::change)
                .anyMatch(change -> change instanceof VolumeChange.Delete || change instanceof VolumeChange.Branch);
        applied.forEach(request -> request.done().complete(true));
        applied.clear();
        return deleted;
    }

    public boolean hasRequests() {
        return !waiting.isEmpty() || !applied.isEmpty();
    }

    /** Those that were applied still take effect if their checkpoint is ever written. */
    public void fail(IOException cause) {
        Stream.concat(waiting.stream(), applied.stream())
                .forEach(request -> request.done().completeExceptionally(cause));
        waiting.clear();
        applied.clear();
    }
}
