package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.LocalReplica;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ReplicaState;
import io.blocklane.internal.server.common.Debounce;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Takes a replica out of its group when its disk hangs. Ratis would let such a replica win elections, though it can
 * commit nothing. The watchdog runs apart from {@link ReplicaLifecycle}, which may be waiting for the same disk, and
 * takes no lock that the log's thread holds.
 */
public final class DiskWatchdog {
    /** How long the log may go without completing a sync, in election timeouts. */
    private static final int LOG_PATIENCE = 5;

    private final NodeOptions options;
    private final LocalReplica local;
    private final Debounce unsynced;
    private @Nullable RaftMember watched;
    private long synced;
    private long appended;

    public DiskWatchdog(NodeContext node, LocalReplica local) {
        options = node.options();
        this.local = local;
        unsynced = new Debounce(node.clock());
    }

    public void check() {
        ReplicaState.Joined state = local.joined();
        if (state == null) {
            return;
        }
        Replica own = state.replica();
        RaftMember joined = state.member();
        // The only replica of a group is left alone, since no other replica could take over.
        if (joined.fault() != null || own.applied().voters().size() == 1) {
            return;
        }
        long nowSynced = joined.syncedIndex();
        if (joined != watched || nowSynced != synced || appended <= synced) {
            watched = joined;
            synced = nowSynced;
            appended = joined.lastEntry().getIndex();
        }
        Duration logLimit = options.electionTimeout().multipliedBy(LOG_PATIENCE);
        if (unsynced.isUnchangedFor(appended > synced ? List.of(joined, synced) : null, logLimit)) {
            joined.abort("its disk has not synced the log for " + logLimit.toMillis() + " ms");
        } else if (own.store().condition().busy().compareTo(options.patience()) > 0) {
            joined.abort("its disk has not finished a write or a sync for "
                    + options.patience().toMillis() + " ms");
        }
    }
}
