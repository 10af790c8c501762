package io.blocklane.internal.server.cluster.resync;

import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.Debounce;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Deletes the snapshots that this replica keeps for a resync whose receiver has gone away. */
public final class AbandonedResyncs {
    /** A resync that its receiver has not reported for this long counts as abandoned. */
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private final NodeContext node;
    private final int group;
    private final Gossip gossip;
    private final Map<String, Debounce> silentReceivers = new HashMap<>();

    public AbandonedResyncs(NodeContext node, int group, Gossip gossip) {
        this.node = node;
        this.group = group;
        this.gossip = gossip;
    }

    public void release(Replica own) throws IOException {
        Set<String> holders = own.pins().holders().stream()
                .filter(holder -> !holder.startsWith(ReplicaVerifier.HOLDER))
                .collect(Collectors.toSet());
        silentReceivers.keySet().retainAll(holders);
        for (String holder : holders) {
            boolean silent = gossip.replica(holder, group)
                    .map(NodeReport.ReplicaReport::copy)
                    .isEmpty();
            if (silentReceivers
                    .computeIfAbsent(holder, unused -> new Debounce(node.clock()))
                    .isTrueFor(silent, TIMEOUT)) {
                own.resyncSnapshots().release(holder);
            }
        }
    }
}
