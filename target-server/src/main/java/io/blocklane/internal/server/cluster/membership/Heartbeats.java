package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftService;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.common.PeriodicTask;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks every node for its report at regular intervals, this node too, and keeps the answers in {@link Gossip}. */
public final class Heartbeats {
    private static final Logger LOG = LoggerFactory.getLogger(Heartbeats.class);
    private static final Duration INTERVAL = Duration.ofMillis(500);

    /** This node polls itself more often, because a leader admits writes by the free space in its own report. */
    private static final Duration OWN_INTERVAL = Duration.ofMillis(100);

    private final NodeContext node;
    private final NodeIdentity identity;
    private final Gossip gossip;
    private final Peers peers;
    private final RaftService raft;
    private final Map<String, PeriodicTask> callers = new HashMap<>();

    public Heartbeats(NodeContext node, NodeIdentity identity, Gossip gossip, Peers peers, RaftService raft) {
        this.node = node;
        this.identity = identity;
        this.gossip = gossip;
        this.peers = peers;
        this.raft = raft;
    }

    /** Starts the heartbeat calls that are due. Only the node's ticker thread calls this. */
    public void tick() {
        Set<String> names = gossip.contacts().keySet();
        callers.keySet().retainAll(names);
        gossip.forgetAllBut(names);
        for (String name : names) {
            callers.computeIfAbsent(
                            name,
                            unused -> node.every(name.equals(node.name()) ? OWN_INTERVAL : INTERVAL, () -> call(name)))
                    .tick();
        }
    }

    /** Asks these nodes now, and returns when {@link Gossip} has their answers. Any thread may call it. */
    public void refresh(Collection<String> names) {
        node.clock()
                .join(Futures.all(
                        names.stream().map(name -> CompletableFuture.runAsync(() -> call(name), node.background()))));
    }

    private void call(String name) {
        try {
            NodeReport report = peers.call(
                    name,
                    new Request.Hello(node.name(), identity.id(), Feature.SUPPORTED_LEVEL),
                    node.options().callTimeout());
            if (gossip.recordReport(name, report) && !name.equals(node.name())) {
                LOG.info("Node {} is up", name);
                node.background().execute(() -> raft.reconnect(name));
            }
        } catch (IOException e) {
            gossip.recordFailure(name, e);
            peers.disconnect(name);
        }
    }
}
