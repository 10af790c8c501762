package io.blocklane.internal.server.cluster.replica;

import io.blocklane.internal.server.cluster.node.UnansweredException;
import io.blocklane.internal.server.common.Invariant;
import org.jspecify.annotations.Nullable;

/**
 * Holds the current state of this node's replica of one group. Any thread may read it, and only the lifecycle changes
 * it.
 */
public final class LocalReplica {
    private final String node;
    private final int group;
    private volatile ReplicaState state = new ReplicaState.Closed();

    public LocalReplica(String node, int group) {
        this.node = node;
        this.group = group;
    }

    public int group() {
        return group;
    }

    public ReplicaState state() {
        return state;
    }

    public void enter(ReplicaState next) {
        Invariant.check(state.canBecome(next), "a replica makes only the transitions of its state machine");
        state = next;
    }

    /** Null unless the store is open. */
    public @Nullable Replica replica() {
        return state.openReplica();
    }

    /** Null while the replica is out of its Raft group. */
    public ReplicaState.@Nullable Joined joined() {
        return state instanceof ReplicaState.Joined joined ? joined : null;
    }

    /**
     * Returns the joined state, or throws. Requests from other nodes use this, since only a replica that follows the
     * log can answer them.
     */
    public ReplicaState.Joined requireJoined() throws UnansweredException {
        ReplicaState.Joined joined = joined();
        if (joined == null) {
            throw new UnansweredException("node " + node + " has no working replica of group " + group);
        }
        return joined;
    }
}
