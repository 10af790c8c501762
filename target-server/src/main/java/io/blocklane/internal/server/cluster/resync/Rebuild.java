package io.blocklane.internal.server.cluster.resync;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.LogFiles;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.ReplicaState;
import io.blocklane.internal.server.store.StoreDirectory;
import java.io.IOException;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Erases a replica whose store is damaged, so that it is resynced from scratch. A damaged store may still be the best
 * copy that is left of its volumes, so the erase waits until another replica is known to have all that this one had.
 */
public final class Rebuild {
    private static final Logger LOG = LoggerFactory.getLogger(Rebuild.class);

    private final NodeContext node;
    private final int group;
    private final CatalogCopy catalog;
    private final ResyncSources sources;

    /** Caches the last log entry of a replica whose store does not open. The log files do not change meanwhile. */
    private @Nullable TermIndex logEnd;

    public Rebuild(NodeContext node, int group, CatalogCopy catalog, ResyncSources sources) {
        this.node = node;
        this.group = group;
        this.catalog = catalog;
        this.sources = sources;
    }

    /** Appends advice for the administrator to the problem of a replica that cannot repair itself yet. */
    public static String advice(String problem) {
        return problem
                + ". It is repaired once a node with a whole replica is up. If there is none, stop this node and run"
                + " `blocklane accept-loss --group NUMBER`";
    }

    public static String adviceOnLostEntries(TermIndex lost) {
        return advice("its log has lost the entries up to " + lost.getIndex());
    }

    /** Whether the store's metadata is damaged, and another replica can take over while this one is rebuilt. */
    public boolean isPending(ReplicaState state) {
        return state.damage() != null && sources.hasSoundPeer();
    }

    public boolean canBegin(ReplicaState state) throws IOException {
        RaftMember joined = state instanceof ReplicaState.Joined inGroup ? inGroup.member() : null;
        // A leader passes the lead on first, which spares the hosts an election.
        if (state.damage() == null || (joined != null && joined.isLeader())) {
            logEnd = null;
            return false;
        }
        TermIndex end = joined != null ? joined.lastEntry() : logEnd;
        if (end == null) {
            end = new LogFiles(group, node.options().directoryOf(group)).lastEntry();
            logEnd = end;
        }
        return sources.sourceCovering(end).isPresent();
    }

    /**
     * Erases the store, which must be closed. The log and the vote are kept, since they record what the replica has
     * promised.
     */
    public void erase() throws IOException {
        LOG.warn("This node erases its damaged replica of group {}, and copies it from another node", group);
        if (group == ClusterMap.CATALOG_GROUP) {
            catalog.expectAllRecords();
        }
        StoreDirectory.erase(node.options().directoryOf(group));
        forget();
    }

    /** Drops the cached end of the log, once the store has been erased or deleted. */
    public void forget() {

        logEnd = null;
    }
}
