package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.Debounce;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Detects a replica that has stopped following its group, whatever the cause, and gets it moving again. The remedies
 * come in the order of their cost: the leader sends an empty entry, the replica restarts, the leadership moves to
 * another node, and the replica is resynced. Only the thread of the {@link ReplicaLifecycle} calls this class.
 */
public final class StallDetector {
    private static final Logger LOG = LoggerFactory.getLogger(StallDetector.class);

    private final NodeContext node;
    private final Group group;
    private final Gossip gossip;
    private final Debounce behind;
    private final Debounce leaderless;
    private final Map<String, Debounce> stuckFollowers = new HashMap<>();
    private final Map<String, Long> handedOverFor = new HashMap<>();
    private @Nullable Long restartedAt;
    private boolean restartWasInVain;

    public StallDetector(NodeContext node, Group group, Gossip gossip) {
        this.node = node;
        this.group = group;
        this.gossip = gossip;
        behind = new Debounce(node.clock());
        leaderless = new Debounce(node.clock());
    }

    /** Throws if this node's replica has to restart. */
    void check(Replica own, RaftMember joined) throws IOException {
        Duration patience = node.options().patience();
        long applied = own.applied().index();
        boolean isBehind = gossip.latest(
                        group.number(), log -> log.serving() && log.voters().contains(node.name()))
                .flatMap(leader -> gossip.replica(leader, group.number()))
                .filter(leader -> leader.applied() > applied)
                .isPresent();
        if (behind.isUnchangedFor(isBehind ? List.of(joined, applied) : null, patience)) {
            restartWasInVain = Objects.equals(restartedAt, applied);
            restartedAt = applied;
            throw new IOException(
                    "it has stood still at entry " + applied + " while its leader went on, and is restarted");
        }
        Map<String, NodeReport.Log> logs = gossip.logs(group.number());
        boolean couldElect = logs.values().stream().noneMatch(NodeReport.Log::leader)
                && joined.lostEntry() == null
                && joined.voters().stream()
                        .allMatch(set -> set.stream().filter(logs::containsKey).count() > set.size() / 2);
        if (leaderless.isUnchangedFor(couldElect ? joined : null, patience.multipliedBy(2))) {
            throw new IOException("its group has a quorum and elects no leader, so it is restarted");
        }
    }

    /**
     * Whether the replica has just stalled at the same entry for a second time, and so needs a resync. The call clears
     * the condition.
     */
    boolean needsResync() {
        boolean inVain = restartWasInVain;
        restartWasInVain = false;
        return inVain;
    }

    /**
     * On the leader, sends an entry to the followers that lag. Returns true if one of them stays stuck, so that the
     * leadership should move to another node.
     */
    boolean pushFollowers(Replica own) {
        Set<String> voters = own.applied().voters().keySet();
        stuckFollowers.keySet().retainAll(voters);
        handedOverFor.keySet().retainAll(voters);
        boolean stuck = false;
        for (String name : voters) {
            NodeReport.ReplicaReport part = gossip.replica(name, group.number()).orElse(null);
            boolean lags =
                    part != null && !name.equals(node.name()) && !group.lag().isCurrent(name);
            boolean stands = stuckFollowers
                    .computeIfAbsent(name, unused -> new Debounce(node.clock()))
                    .isUnchangedFor(
                            lags && part != null ? part.applied() : null,
                            node.options().patience().multipliedBy(2));
            if (part == null || !lags || part.log() == null || part.fault() != null) {
                continue;
            }
            // If a follower has lost entries that it had acknowledged, only a new entry makes Ratis resend them.
            group.sendEntrySoon();
            if (stands && !Objects.equals(handedOverFor.put(name, part.applied()), part.applied())) {
                LOG.warn(
                        "This node gives up the lead of group {}: its entries do not reach node {}",
                        group.number(),
                        name);
                stuck = true;
            }
        }
        return stuck;
    }
}
