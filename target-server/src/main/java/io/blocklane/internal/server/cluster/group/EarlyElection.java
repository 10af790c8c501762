package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Heartbeats;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.LocalReplica;
import io.blocklane.internal.server.cluster.replica.ReplicaState;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.PeriodicTask;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Calls an election when the leader's process is known to have ended, because its machine refuses connections and most
 * voters cannot reach it. Ratis
 * would take between one and two election timeouts to notice. A leader that is only slow, or whose machine is gone, is
 * left to those timeouts, so this never deposes a leader on an overloaded node.
 */
public final class EarlyElection {
    private static final Logger LOG = LoggerFactory.getLogger(EarlyElection.class);

    /** A leader sends a heartbeat every half election timeout. After this share of a timeout, one is overdue. */
    private static final int OVERDUE_PERCENT = 60;

    private static final int INQUIRIES_PER_WAIT = 5;

    private final NodeContext node;
    private final LocalReplica local;
    private final Gossip gossip;
    private final Heartbeats heartbeats;
    private final Duration overdue;
    private final PeriodicTask inquiry;

    public EarlyElection(NodeContext node, LocalReplica local, Gossip gossip, Heartbeats heartbeats) {
        this.node = node;
        this.local = local;
        this.gossip = gossip;
        this.heartbeats = heartbeats;
        overdue = node.options().electionTimeout().multipliedBy(OVERDUE_PERCENT).dividedBy(100);
        inquiry = node.every(overdue.dividedBy(INQUIRIES_PER_WAIT), this::inquire);
    }

    /** Never blocks. Only the node's ticker thread calls this. */
    public void tick() {
        if (silentLeader().isPresent()) {
            inquiry.tick();
        }
    }

    private Optional<String> silentLeader() {
        return Optional.ofNullable(local.joined())
                .flatMap(joined -> joined.member().leaderSilentFor(overdue));
    }

    private void inquire() {
        ReplicaState.Joined joined = local.joined();
        String leader = silentLeader().orElse(null);
        if (joined == null || leader == null) {
            return;
        }
        RaftMember member = joined.member();
        heartbeats.refresh(member.voters().stream().flatMap(List::stream).collect(Collectors.toSet()));
        if (gossip.isNotListening(leader)
                && isQuorum(gossip.nodesNotReaching(leader), member)
                && wouldWin(member)
                && silentLeader().equals(Optional.of(leader))) {
            LOG.info("This node calls an election in group {}, because node {} has ended", local.group(), leader);
            try {
                member.standForElection();
            } catch (IOException e) {
                LOG.debug("The election is left to its timeout: {}", e.getMessage());
            }
        }
    }

    private static boolean isQuorum(Set<String> nodes, RaftMember member) {
        return member.voters().stream()
                .allMatch(set -> set.stream().filter(nodes::contains).count() > set.size() / 2);
    }

    /** The logs stand still without a leader, so all followers pick the same one of them, and the vote does not split. */
    private boolean wouldWin(RaftMember member) {
        Map<String, NodeReport.Log> logs = gossip.logs(local.group());
        logs.keySet().retainAll(member.voters().stream().flatMap(List::stream).toList());
        return member.lostEntry() == null
                && logs.values().stream().noneMatch(log -> log.leader() || log.term() > member.term())
                && isQuorum(logs.keySet(), member)
                && NodeReport.Log.longestOf(logs).equals(Optional.of(node.name()));
    }
}
