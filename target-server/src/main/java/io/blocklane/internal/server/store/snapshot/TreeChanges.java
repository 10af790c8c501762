package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.volume.StoreChange;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Queues the changes to snapshot trees (snapshot, clone, rollback, resize and delete), and passes each to the {@link
 * VolumeTable} while a checkpoint is being built. Writer thread only. A request goes through three states:
 *
 * <ul>
 *   <li><em>Waiting</em>: an ordinary checkpoint is written first, while writes go on, so that the next one is small.
 *   <li><em>Applied</em>: the change is part of the next checkpoint. Writes to the volumes that it affects
 *       pause until that checkpoint is durable, so the journal never holds a volume's records from two epochs.
 *   <li><em>Answered</em>: the checkpoint is durable, and the caller's future is completed. After a delete, the
 *       {@link SnapshotReclaimer} goes on freeing the space in the background.
 * </ul>
 */
public final class TreeChanges {
    private record Request(StoreChange change, long preparatoryCheckpoint, CompletableFuture<Boolean> done) {}

    private final VolumeTable volumes;
    private final CheckpointClock clock;
    private final Queue<Request> waiting = new ArrayDeque<>();
    private final List<Request> applied = new ArrayList<>();
    private long applyingCheckpoint;

    public TreeChanges(VolumeTable volumes, CheckpointClock clock) {
        this.volumes = volumes;
        this.clock = clock;
    }

    public void add(StoreChange change, CompletableFuture<Boolean> done) {
        waiting.add(new Request(change, clock.next(), done));
    }

    public boolean needsCheckpoint() {
        return !waiting.isEmpty();
    }

    /** Whether changes have been applied that are not durable yet. */
    public boolean isSaving() {
        return !clock.isDurable(applyingCheckpoint);
    }

    public boolean pauses(StoredVolume volume) {
        return isSaving() && volumes.isChanged(volume);
    }

    /** Applies the requests whose preparatory checkpoint is durable. Called while a checkpoint is being built. */
    public void apply(long nextSequence) {
        // One checkpoint is written at a time, so all earlier changes are durable.
        volumes.forgetChanges();
        while (!waiting.isEmpty() && clock.isDurable(waiting.element().preparatoryCheckpoint())) {
            Request request = waiting.remove();
            applied.add(request);
            applyingCheckpoint = clock.next();
            try {
                volumes.apply(request.change(), nextSequence);
            } catch (IOException e) {
                // The request stays in the list, but this first answer is the one that counts.
                request.done().completeExceptionally(e);
            }
        }
    }

    /** Answers the applied requests if they are durable, and returns their changes. */
    public List<StoreChange> answerDurableRequests() {
        if (applied.isEmpty() || isSaving()) {
            return List.of();
        }
        List<StoreChange> changes = applied.stream().map(Request::change).toList();
        applied.forEach(request -> request.done().complete(true));
        applied.clear();
        return changes;
    }

    public boolean hasRequests() {
        return !waiting.isEmpty() || !applied.isEmpty();
    }

    /** Fails all requests. A change that was already applied still takes effect if its checkpoint is ever written. */
    public void fail(IOException cause) {
        Stream.concat(waiting.stream(), applied.stream())
                .forEach(request -> request.done().completeExceptionally(cause));
        waiting.clear();
        applied.clear();
    }
}
