package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.VolumeDescription;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Sends keepalive probes on a queue's idle paths, and finds the paths that lead to a cluster's current leader. Only the
 * queue's thread uses a prober.
 *
 * <p>Normally each idle path is probed every 5 s. The prober searches, probing the possible leaders every 20 ms, while
 * a fence is owed, commands are waiting with no serving path, or a serving path has been silent for 500 ms.
 *
 * <p>A successful probe makes its {@link Path} a serving one. In a cluster it also proves that the node is the leader.
 * The prober then settles the older {@link Fences} of other nodes, puts the paths to those nodes on standby, and gives
 * up on those that are silent, so that their commands are resent to the leader.
 */
final class Prober {
    /** How often an idle path is probed. The answer also reports changes of the volume's size or leader. */
    private static final long KEEPALIVE_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** Less than the time between two ticks, so that a search probes at every tick. */
    private static final long SEARCH_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    /**
     * How long a serving path may be silent before the search for a leader starts. A leader that loses power sends no
     * error, and the other nodes detect the loss before the rail timeout expires.
     */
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
                queue.probe(path, new QueuedCommand(Operation.PROBE), now, () -> onServing(path, now));
            }
        }
    }

    private void onServing(Path path, long askedAt) {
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

    /** Queries the volume's portals after a change of leader, since the mount may have no rail to the new leader. */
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
