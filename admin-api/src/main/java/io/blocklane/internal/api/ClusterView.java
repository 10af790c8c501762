package io.blocklane.internal.api;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A cluster as one node sees it, for the API. On a single server the view has no nodes.
 *
 * @param id the cluster's id, from its certificate authority's certificate
 * @param node the node that produced this view
 * @param level the feature level; 0 on a single server
 */
public record ClusterView(
        String id, String node, int level, List<NodeView> nodes, List<GroupView> groups, List<StopRisk> stopRisks) {
    public static final ClusterView NONE = new ClusterView("", "", 0, List.of(), List.of(), List.of());

    /** An older server sends no risks. */
    public ClusterView {
        stopRisks = Objects.requireNonNullElse(stopRisks, List.of());
    }

    public enum RiskKind {
        /** Two nodes that are up do not reach each other. */
        CUT_LINK,
        /** Hosts are logged in to a group's leader, and not to all of its other nodes. */
        MISSING_PATH,
        /** Volumes have a single replica. */
        ONLY_REPLICA
    }

    /** Why stopping a node could interrupt hosts, although every group is whole. */
    public record StopRisk(RiskKind kind, String message) {}

    public enum NodeState {
        JOINING,
        ACTIVE,
        DRAINING,
        LEAVING
    }

    /**
     * @param problem why the node is down
     * @param level the highest feature level that the node supports; null while it is down
     * @param replicas the number of volume groups that have a replica on the node
     * @param leads the number of volume groups that the node leads
     * @param maintenance whether its replicas stay with it however long it is down
     */
    public record NodeView(
            String name,
            String address,
            NodeState state,
            boolean up,
            @Nullable String problem,
            @Nullable String version,
            @Nullable Integer level,
            long used,
            long available,
            int replicas,
            int leads,
            @Nullable String rack,
            boolean maintenance) {}

    public enum GroupState {
        OK,
        /** A replica is being moved to another node. */
        MOVING,
        /** The group has fewer working replicas than it should. */
        DEGRADED,
        ELECTING,
        NO_QUORUM
    }

    /**
     * @param number 0 for the catalog's group
     * @param replicasDiffer whether the replicas' digests have differed, and have not matched since
     * @param full whether the group refuses writes, because its leader or most of its nodes have no room
     * @param crowded whether a rebalance would spread its replicas over more racks
     */
    public record GroupView(
            int number,
            GroupState state,
            int replicas,
            @Nullable String leader,
            List<String> volumes,
            List<MemberView> members,
            boolean replicasDiffer,
            boolean full,
            boolean crowded) {
        public boolean holdsCatalog() {
            return number == 0;
        }

        public boolean hasMember(String node) {
            return members.stream().anyMatch(member -> member.node().equals(node));
        }

        /** Returns how many more working replicas the group should have. */
        public long missingReplicas() {
            return Math.max(
                    0, replicas - members.stream().filter(MemberView::works).count());
        }
    }

    public enum MemberState {
        LEADER,
        FOLLOWER,
        /** The replica is not a voter yet, or has a {@link Shortfall}. */
        WAITING,
        COPYING,
        FAULTED,
        DOWN
    }

    /** Why a replica that is a member of its group does not count as working. */
    public enum Shortfall {
        /** The replica is not keeping up with its leader. */
        BEHIND,
        /** The replica was resynced or has recovered, and its digest has yet to match the majority's. */
        UNVERIFIED
    }

    /**
     * @param lag how many log entries the replica is behind the leader, as of their last reports
     * @param copy the progress of the resync, while the replica is being copied
     */
    public record MemberView(
            String node,
            MemberState state,
            long lag,
            long used,
            @Nullable CopyView copy,
            @Nullable String fault,
            @Nullable Shortfall shortfall) {
        public boolean works() {
            return (state == MemberState.LEADER || state == MemberState.FOLLOWER) && shortfall == null && fault == null;
        }
    }

    public record CopyView(long bytes, long total, @Nullable Long secondsLeft) {}
}
