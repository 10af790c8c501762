package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.Debounce;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Chooses which of a group's voters should lead it. It runs on the leader, in the thread of the replica's lifecycle.
 */
public final class LeaderPlacement {
    private final NodeContext node;
    private final int group;
    private final Membership membership;
    private final Gossip gossip;
    /**
     * How many positions {@link #observe} remembers. A position from this many calls ago is older than any node's
     * report.
     */
    private static final int RECENT_RUNS = 8;

    private final Debounce sameSuccessor;

    private final Deque<Long> recentlyApplied = new ArrayDeque<>();

    public LeaderPlacement(NodeContext node, int group, Membership membership, Gossip gossip) {
        this.node = node;
        this.group = group;
        this.membership = membership;
        this.gossip = gossip;
        sameSuccessor = new Debounce(node.clock());
    }

    /** Remembers the leader's position. A follower that has reached a recent one is close enough to take over. */
    public void observe(Position applied) {
        recentlyApplied.add(applied.index());
        if (recentlyApplied.size() > RECENT_RUNS) {
            recentlyApplied.remove();
        }
    }

    /** The node that should lead instead of this one, if it is time for a change. */
    public Optional<String> betterLeader(Replica replica) {
        Optional<String> better = successors(replica)
                .filter(name -> gossip.isVerified(name, group))
                .findFirst()
                .filter(best -> merit().compare(best, node.name()) > 0);
        // Each change of leader pauses the hosts, so the same choice has to stand for a while. That does not apply if
        // this node is being drained, or if the group has no volume.
        boolean urgent = !isWelcome(node.name()) || !replica.hasVolumes();
        if (!sameSuccessor.isUnchangedFor(
                better.orElse(null), urgent ? Duration.ZERO : node.options().patience())) {
            return Optional.empty();
        }
        sameSuccessor.reset();
        return better;
    }

    /** The followers that could lead now, best first. */
    public Stream<String> successors(Replica replica) {
        long recent = Objects.requireNonNullElse(recentlyApplied.peek(), -1L);
        return replica.applied().voters().keySet().stream()
                .filter(name ->
                        !name.equals(node.name()) && gossip.log(name, group).isPresent())
                .filter(name -> Optional.ofNullable(gossip.reports().get(name))
                        .filter(report -> report.catalog() >= replica.numericRecord(Replica.CATALOG_VERSION))
                        .isPresent())
                .filter(name -> gossip.replica(name, group)
                        .filter(part -> part.applied() >= recent && part.fault() == null)
                        .isPresent())
                .sorted(merit().reversed());
    }

    /**
     * Orders the nodes from worst to best as leader. The number of hosts logged in to a node counts before an even
     * spread of leaders, because a host without a path to the leader cannot use its volume.
     */
    private Comparator<String> merit() {
        Map<String, NodeReport> reports = Map.copyOf(gossip.reports());
        Function<String, Optional<NodeReport>> report = name -> Optional.ofNullable(reports.get(name));
        String balanced = membership.map().balancedLeaders().get(group);
        return Comparator.comparing(this::isWelcome)
                .thenComparing(name -> report.apply(name)
                        .filter(node -> node.hasRoomFor(group))
                        .isPresent())
                .thenComparing(name ->
                        report.apply(name).map(one -> one.hosts().get(group)).orElse(0))
                .thenComparing(name -> name.equals(balanced));
    }

    private boolean isWelcome(String name) {
        return membership.map().isActive(name) && membership.wanted(group).contains(name);
    }
}
