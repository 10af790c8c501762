package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.raft.RaftService;
import io.blocklane.internal.server.cluster.rpc.PeerTransport;
import io.blocklane.internal.server.cluster.rpc.Request;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/**
 * Carries all traffic between this node and the others. A server uses {@link GrpcNetwork}, and tests use an in-memory
 * network.
 */
interface NodeNetwork extends RaftService, Closeable {
    /** The cluster's id, which comes from the certificate of the cluster's certificate authority. */
    String clusterId();

    PeerTransport peers();

    /**
     * Starts to accept the other nodes' requests and Raft messages. No replica may join before this.
     *
     * @param refusals is told who was turned away, and why
     */
    void listen(Request.Handler handler, Predicate<String> isRemoved, BiConsumer<String, String> refusals)
            throws IOException;
}
