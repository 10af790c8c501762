package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreDamagedException;
import java.io.IOException;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Erases a replica whose store is damaged, so that it is copied afresh. A damaged store may still be the best that is
 * left of its volumes, so that waits until another replica is known to have all that this one had.
 */
final class Rebuild {
    private static final Logger LOG = LoggerFactory.getLogger(Rebuild.class);

    private final Node node;
    private final int group;
    private final Resync resync;

    /** Why the store does not open. */
    private volatile @Nullable String refusal;

    /** The end of the log of a store that does not open. The files do not change meanwhile. */
    private @Nullable TermIndex logEnd;

    Rebuild(Node node, Group group, Resync resync) {
        this.node = node;
        this.group = group.number();
        this.resync = resync;
    }

    /** For a replica that cannot repair itself yet. */
    static String advice(String problem) {
        return problem
                + ". It is repaired once a node with a whole replica is up. If there is none, stop this node and run"
                + " `blocklane accept-loss --group NUMBER`";
    }

    void refusedToOpen(StoreDamagedException cause) {
        refusal = cause.loss();
        LOG.error("This node's replica of group {} is damaged: {}", group, refusal);
    }

    /** What is wrong with the store, beyond single blocks. */
    @Nullable
    String damage(@Nullable Replica own) {
        return own == null ? refusal : own.store().replicaAccess().metadataDamage();
    }

    boolean hasSoundPeer() {
        return node.gossip().logs(group).keySet().stream()
                .anyMatch(name -> !name.equals(node.name()) && resync.isSound(name));
    }

    boolean canBegin(@Nullable Replica own, @Nullable Member joined) throws IOException {
        // A leader passes the lead on first, which spares the hosts an election.
        if (damage(own) == null || (joined != null && joined.isLeader())) {
            logEnd = null;
            return false;
        }
        TermIndex end = joined != null ? joined.lastEntry() : logEnd;
        if (end == null) {
            end = new LogFiles(group, node.options().directoryOf(group)).lastEntry();
            logEnd = end;
        }
        return resync.sourceCovering(end).isPresent();
    }

    /** The store is closed. The log and the vote stay, and say what the replica has promised. */
    void erase() throws IOException {
        LOG.warn("This node erases its damaged replica of group {}, and copies it from another node", group);
        if (group == Group.CATALOG) {
            node.catalog().expectAllRecords();
        }
        Store.erase(node.options().directoryOf(group));
        forget();
    }

    /** The store is gone. */
    void forget() {
        refusal = null;
        logEnd = null;
    }
}
