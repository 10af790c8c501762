package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Decides whether a group continues from this node's replica alone, after an administrator has given up its quorum. */
public final class QuorumRecovery {
    private final NodeContext node;
    private final int group;
    private final Membership membership;
    private final Gossip gossip;
    private volatile List<String> abandoned = List.of();
    private volatile long abandonedAt;

    public QuorumRecovery(NodeContext node, int group, Membership membership, Gossip gossip) {
        this.node = node;
        this.group = group;
        this.membership = membership;
        this.gossip = gossip;
    }

    /**
     * Treats these nodes as lost, for {@code NodeOptions.patience()}. The catalog's group needs this because it cannot
     * record their removal before it has a leader.
     */
    public void abandon(List<String> lost) {
        abandonedAt = node.clock().nanoTime();
        abandoned = List.copyOf(lost);
    }

    /**
     * Whether this replica should restart the group alone: the lost nodes leave no quorum, all surviving voters have
     * reported, and this replica has the longest log.
     */
    public boolean shouldRestartAlone(Replica own, RaftMember joined) {
        List<String> givenUp = node.clock().nanoTime() - abandonedAt
                        < node.options().patience().toNanos()
                ? abandoned
                : List.of();
        if (group == ClusterMap.CATALOG_GROUP && givenUp.isEmpty()) {
            return false;
        }
        Predicate<String> left =
                name -> !givenUp.contains(name) && !membership.map().removed().contains(name);
        // A replica that was away has an outdated set of voters: it lists nodes that have since left cleanly, and none
        // of those that joined. The catalog's holders are used instead.
        boolean outdated = membership
                .map()
                .group(group)
                .filter(plan -> plan.settledAt() > own.applied().index())
                .isPresent();
        List<List<String>> voters = outdated ? List.of(membership.holders(group)) : joined.voters();
        Map<String, NodeReport.Log> logs = gossip.logs(group);
        return voters.stream().anyMatch(set -> set.stream().filter(left).count() <= set.size() / 2)
                && voters.stream().flatMap(List::stream).filter(left).allMatch(logs::containsKey)
                && logs.values().stream().noneMatch(NodeReport.Log::leader)
                && NodeReport.Log.longestOf(logs).equals(Optional.of(node.name()));
    }

    /** Whether the node is removed, or an administrator is removing it by force just now. */
    public boolean isGivenUp(String name) {
        return membership.map().removed().contains(name)
                || (abandoned.contains(name)
                        && node.clock().nanoTime() - abandonedAt
                                < node.options().patience().toNanos());
    }
}
