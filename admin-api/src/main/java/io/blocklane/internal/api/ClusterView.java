package io.blocklane.internal.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A cluster as one node sees it, for the API. On a single server it has no nodes.
 *
 * @param id that in its authority's certificate
 * @param node the one that answers
 * @param level the feature level; 0 on a single server
 */
public record ClusterView(String id, String node, int level, List<NodeView> nodes, List<GroupView> groups) {
    public static final ClusterView NONE = new ClusterView("", "", 0, List.of(), List.of());

    public enum NodeState {
        JOINING,
        ACTIVE,
        DRAINING,
        LEAVING
    }

    /**
     * @param problem why it is down
     * @param level the highest feature level that it supports; null while it is down
     * @param replicas and {@code leads} count groups of volumes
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
            int leads) {}

    public enum GroupState {
        OK,
        /** A replica is on its way to another node. */
        MOVING,
        /** It has fewer working replicas than it should. */
        DEGRADED,
        ELECTING,
        NO_QUORUM
    }

    /**
     * @param number 0 for the catalog's
     * @param replicasDiffer whether their digests have differed, and have not matched since
     */
    public record GroupView(
            int number,
            GroupState state,
            int replicas,
            @Nullable String leader,
            List<String> volumes,
            List<MemberView> members,
            boolean replicasDiffer) {
        public boolean holdsCatalog() {
            return number == 0;
        }

        public boolean hasMember(String node) {
            return members.stream().anyMatch(member -> member.node().equals(node));
        }

        /** How many more working replicas it should have. */
        public long missingReplicas() {
            return Math.max(
                    0, replicas - members.stream().filter(MemberView::works).count());
        }
    }

    public enum MemberState {
        LEADER,
        FOLLOWER,
        /** It is not a voter yet, or has a {@link Shortfall}. */
        WAITING,
        COPYING,
        FAULTED,
        DOWN
    }

    /** Why a replica that is in its group does not count as whole. */
    public enum Shortfall {
        /** It does not keep up with its leader. */
        BEHIND,
        /** It was copied or has recovered, and its digest has yet to match the majority's. */
        UNVERIFIED
    }

    /**
     * @param lag in entries behind the leader, as of their last reports
     * @param copy set while it is copying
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
