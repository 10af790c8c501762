package io.blocklane.internal.server.cluster.replica;

import io.blocklane.internal.server.cluster.raft.RaftMember;
import org.jspecify.annotations.Nullable;

/**
 * The states of this node's replica of one group. {@code ReplicaLifecycle} makes every transition.
 *
 * <pre>{@code
 *   Closed ---> Offline <---> Joined
 *     ^ |        ^  |
 *     | v        |  v
 *   Damaged     Resyncing
 * }</pre>
 *
 * <p>Besides these, an offline replica can be closed, and a replica that is out of its group can be {@link Faulted} for
 * a while.
 */
public sealed interface ReplicaState {
    /** No store is open: the node holds no replica, or has yet to open it. */
    record Closed() implements ReplicaState {}

    /** The store is too damaged to open. It is erased once another replica is known to have all that this one had. */
    record Damaged(String loss) implements ReplicaState {}

    /** The store is open, and the replica is out of its Raft group. It waits until it may join, or can resync. */
    record Offline(Replica replica) implements ReplicaState {}

    /** The replica is out of its Raft group, and is resyncing from another node. */
    record Resyncing(Replica replica) implements ReplicaState {}

    /** The replica is in its Raft group, as leader or follower. */
    record Joined(Replica replica, RaftMember member) implements ReplicaState {}

    /**
     * Something has failed. At {@code retryAt}, by the node's clock, the replica goes on from the state {@code resume}.
     */
    record Faulted(ReplicaState resume, long retryAt) implements ReplicaState {}

    /** Null unless the store is open. */
    default @Nullable Replica openReplica() {
        if (this instanceof Joined joined) {
            return joined.replica();
        } else if (this instanceof Offline offline) {
            return offline.replica();
        } else if (this instanceof Resyncing copying) {
            return copying.replica();
        }
        return this instanceof Faulted faulted ? faulted.resume().openReplica() : null;
    }

    /** What is wrong with the store beyond single blocks, or null if nothing is. */
    default @Nullable String damage() {
        if (this instanceof Faulted faulted) {
            return faulted.resume().damage();
        } else if (this instanceof Damaged damaged) {
            return damaged.loss();
        }
        Replica replica = openReplica();
        return replica == null ? null : replica.store().replicaAccess().metadataDamage();
    }

    default boolean canBecome(ReplicaState next) {
        if (this instanceof Joined || this instanceof Resyncing) {
            return next instanceof Offline;
        } else if (next instanceof Joined || next instanceof Resyncing) {
            return this instanceof Offline;
        } else if (next instanceof Offline || next instanceof Damaged) {
            return this instanceof Closed || (this instanceof Faulted faulted && next.equals(faulted.resume()));
        }
        return next instanceof Closed || !(this instanceof Faulted);
    }
}
