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
     * How many calls {@link #observe} remembers. The progress of this many calls ago is older than any node's report.
     */
    private static final int RECENT_RUNS = 8;

    /** How far the group's log and the newest copy of the catalog had come at one time. */
    private record Progress(long applied, long catalog) {}

    private final Debounce sameSuccessor;
    private final Deque<Progress> observed = new ArrayDeque<>();

    public LeaderPlacement(NodeContext node, int group, Membership membership, Gossip gossip) {
        this.node = node;
        this.group = group;
        this.membership = membership;
        this.gossip = gossip;
        sameSuccessor = new Debounce(node.clock());
    }

    /** Remembers the present progress. A node that has reached a recent one is close enough to lead. */
    public void observe(Position applied) {
        long catalog = gossip.reports().values().stream()
                .mapToLong(NodeReport::catalog)
                .max()
                .orElse(0);
        observed.add(new Progress(applied.index(), catalog));
        if (observed.size() > RECENT_RUNS) {
            observed.remove();
        }
    }

    private Progress recent() {
        return Objects.requireNonNullElse(observed.peek(), new Progress(-1, 0));
    }

    /** The node that should lead instead of this one, if it is time for a change. */
    public Optional<String> betterLeader(Replica replica) {
        Optional<String> better = successors(replica)
                .filter(name -> gossip.isVerified(name, group))
                .findFirst()
                .filter(best -> merit().compare(best, node.name()) > 0);
        if (!sameSuccessor.isUnchangedFor(better.orElse(null), hesitation(replica))) {
            return Optional.empty();
        }
        sameSuccessor.reset();
        return better;
    }

    /** How long the same choice has to stand, because each change of leader pauses the hosts. */
    private Duration hesitation(Replica replica) {
        if (!isWelcome(node.name()) || !replica.hasVolumes()) {
            return Duration.ZERO;
        }
        // No change to the group's volumes takes effect while its leader is behind with the catalog.
        NodeReport own = gossip.reports().get(node.name());
        return own == null || followsCatalog(own)
                ? node.options().patience()
                : node.options().callTimeout();
    }

    /** The followers that could lead now, best first. */
    public Stream<String> successors(Replica replica) {
        long recent = recent().applied();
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
     * Orders the nodes from worst to best as leader. The number of hosts logged in to a node counts before its copy of
     * the catalog and an even spread of leaders, because a host without a path to the leader cannot use its volume.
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
                .thenComparing(
                        name -> report.apply(name).filter(this::followsCatalog).isPresent())
                .thenComparing(name -> name.equals(balanced));
    }

    /** Until the remembered version is older than every report, a node that seems behind may only have an old report. */
    private boolean followsCatalog(NodeReport report) {
        return observed.size() < RECENT_RUNS || report.catalog() >= recent().catalog();
    }

    private boolean isWelcome(String name) {
        return membership.map().isActive(name) && membership.wanted(group).contains(name);
    }
}
