package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.catalog.MoveChanges;
import io.blocklane.internal.server.catalog.SnapshotCut;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.common.PeriodicTask;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets hosts go on when the node that has paused them for a move or a {@link SnapshotCut} does not come back to them. It
 * acts on the catalog's leader.
 */
final class PauseWatchdog {
    private static final Logger LOG = LoggerFactory.getLogger(PauseWatchdog.class);
    private static final Duration INTERVAL = Duration.ofMillis(200);

    private final NodeContext node;
    private final Catalog catalog;
    private final Groups groups;
    private final PeriodicTask task;

    /** When each remedy is due. A remedy that is no longer needed drops out. */
    private volatile Map<CatalogChange, Long> deadlines = Map.of();

    PauseWatchdog(NodeContext node, Catalog catalog, Groups groups) {
        this.node = node;
        this.catalog = catalog;
        this.groups = groups;
        task = node.every(INTERVAL, this::applyOverdue);
    }

    /** The node's ticker calls this. */
    void tick() {
        Header header = catalog.state().header();
        Stream<CatalogChange> remedies = Stream.concat(
                header.cuts().stream().map(SnapshotCut.Abandon::new),
                header.moves().stream().filter(this::hindersHosts).map(MoveChanges.Release::new));
        Map<CatalogChange, Long> known = deadlines;
        long fresh = node.clock().after(node.options().patience().dividedBy(2));
        deadlines = remedies.collect(Collectors.toMap(remedy -> remedy, remedy -> known.getOrDefault(remedy, fresh)));
        if (!deadlines.isEmpty() && groups.catalog().servingLeadership() != null) {
            task.tick();
        }
    }

    private boolean hindersHosts(GroupMove move) {
        return move.phase() == GroupMove.Phase.FROZEN
                || (move.hostCap() != 0 && groups.get(move.to()).leader() == null);
    }

    private void applyOverdue() {
        deadlines.forEach((remedy, deadline) -> {
            if (node.clock().hasReached(deadline)) {
                try {
                    catalog.record(remedy);
                    LOG.warn(
                            "{} took too long, and its hosts go on",
                            remedy instanceof SnapshotCut.Abandon
                                    ? "A snapshot of several groups"
                                    : "The end of a move");
                } catch (IOException e) {
                    LOG.debug("Hosts stay paused until the catalog takes changes again: {}", e.getMessage());
                }
            }
        });
    }
}
