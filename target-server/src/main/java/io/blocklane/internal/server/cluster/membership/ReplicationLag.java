package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells from the nodes' reports which replicas of a group are current. Under load every follower is some entries
 * behind, so a replica is current as long as it reaches, within a few seconds, each position that its leader was seen
 * at.
 */
public final class ReplicationLag {
    /** Two reports may be this far apart in time. */
    private static final Duration REPORT_SKEW = Duration.ofSeconds(1);

    private record Goal(long index, long setAt) {}

    private final Gossip gossip;
    private final int group;
    private final Clock clock;
    private final long allowedNanos;
    private final Map<String, Goal> goals = new HashMap<>();
    private final Set<String> current = ConcurrentHashMap.newKeySet();

    public ReplicationLag(Gossip gossip, int group, NodeContext node) {
        clock = node.clock();
        this.gossip = gossip;
        this.group = group;
        allowedNanos = node.options().callTimeout().plus(REPORT_SKEW).toNanos();
    }

    /** A replica that has just joined is not current until it has been seen to catch up. */
    public synchronized void update(@Nullable String leader) {
        Set<String> joined = gossip.logs(group).keySet();
        goals.keySet().retainAll(joined);
        current.retainAll(joined);
        if (leader == null) {
            return;
        }
        long now = clock.nanoTime();
        Goal latest = new Goal(applied(leader), now);
        for (String name : joined) {
            Goal goal = goals.computeIfAbsent(name, unused -> latest);
            boolean late = now - goal.setAt() > allowedNanos;
            boolean reached = applied(name) >= goal.index();
            if (reached) {
                goals.put(name, latest);
            }
            if (reached && !late) {
                current.add(name);
            } else if (late && applied(name) < latest.index()) {
                current.remove(name);
            }
        }
    }

    private long applied(String name) {
        return gossip.replica(name, group)
                .map(NodeReport.ReplicaReport::applied)
                .orElse(-1L);
    }

    public boolean isCurrent(String name) {
        return current.contains(name);
    }
}
