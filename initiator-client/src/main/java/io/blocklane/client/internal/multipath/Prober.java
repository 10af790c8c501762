package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.VolumeDescription;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Tests a queue's idle paths, and among them finds the one that serves. Only the queue's thread uses it. */
final class Prober {
    /** An idle path is tested this often, which also brings any news of the volume's size or its nodes. */
    private static final long KEEPALIVE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long SEARCH_NANOS = TimeUnit.MILLISECONDS.toNanos(20);
    /** A leader that loses power says nothing, and the others know sooner than the rail timeout would tell. */
    private static final long SUSPICION_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final MountState mount;
    private final Multipath queue;
    private final List<Path> paths;

    Prober(MountState mount, Multipath queue, List<Path> paths) {
        this.mount = mount;
        this.queue = queue;
        this.paths = paths;
    }

    /** @param hasWork whether commands are waiting for a path */
    void tick(long now, boolean hasWork) {
        boolean searching = mount.fences.areAnyOwed()
                || (hasWork && paths.stream().noneMatch(Path::isServing))
                || paths.stream().anyMatch(path -> path.isServing() && path.silentNanos(now) > SUSPICION_NANOS);
        for (Path path : paths) {
            boolean mayLead =
                    path.standby || (path.rail.node != VolumeDescription.NO_NODE && mount.fences.areAnyOwed());
            if (path.isReady() && path.idleNanos(now) > (searching && mayLead ? SEARCH_NANOS : KEEPALIVE_NANOS)) {
                queue.probe(path, new QueuedCommand(Operation.PROBE), now, () -> serves(path, now));
            }
        }
    }

    private void serves(Path path, long askedAt) {
        path.standby = false;
        int node = path.rail.node;
        if (node != VolumeDescription.NO_NODE) {
            mount.fences.leaderSeen(node, askedAt);
            paths.stream().filter(other -> other.rail.node != node).forEach(other -> other.standby = true);

            paths.stream()
                    .filter(other -> other.rail.node != node && other.silentNanos(askedAt) > SUSPICION_NANOS)
                    .forEach(Path::giveUp);
        }
    }

    /** The leader has changed, perhaps to a node that the mount has no rail to. */
    void askForNodes(Path path) {
        if (path.rail.node != VolumeDescription.NO_NODE) {
            QueuedCommand query = new QueuedCommand(Operation.READ_PORTALS);
            queue.probe(
                    path,
                    query,
                    System.nanoTime(),
                    () -> mount.learn(
                            path.rail,
                            ((Outcome.Portals) requireNonNull(query.outcome().reply())).portals()));
        }
    }
}
