package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.node.NodeTrust;
import io.blocklane.internal.server.cluster.raft.LogConsumer;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.raft.RatisServer;
import io.blocklane.internal.server.cluster.rpc.GrpcPeerTransport;
import io.blocklane.internal.server.cluster.rpc.PeerTransport;
import io.blocklane.internal.server.cluster.rpc.Request;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Carries Ratis's traffic and Blocklane's own requests on one gRPC port, with mutual TLS. */
final class GrpcNetwork implements NodeNetwork {
    private final NodeOptions options;
    private final NodeTrust trust;
    private final GrpcPeerTransport peers;
    private volatile @Nullable RatisServer ratis;

    GrpcNetwork(NodeOptions options, NodeTrust trust) {
        this.options = options;
        this.trust = trust;
        peers = new GrpcPeerTransport(options.port(), trust);
    }

    @Override
    public String clusterId() {
        return trust.clusterId();
    }

    @Override
    public PeerTransport peers() {
        return peers;
    }

    @Override
    public void listen(Request.Handler handler, Predicate<String> isRemoved, BiConsumer<String, String> refusals)
            throws IOException {
        trust.onRefusal(refusals);
        ratis = new RatisServer(options, trust.forGrpc(), (server, types) -> peers.addTo(server, handler, isRemoved));
    }

    @Override
    public RaftMember join(int group, LogConsumer replica) throws IOException {
        return requireNonNull(ratis).join(group, replica);
    }

    @Override
    public void reconnect(String node) {
        requireNonNull(ratis).reconnect(node);
    }

    @Override
    public void close() throws IOException {
        try (Closeable listener = trust::forgetListener) {
            RatisServer started = ratis;
            if (started != null) {
                started.close();
            }
        }
    }
}
