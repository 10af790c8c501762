package io.blocklane.internal.verbs;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * One end of an RDMA connection, from the connection request to the teardown. Its methods may block, so poller threads
 * must leave them to other threads.
 */
public interface Endpoint extends AutoCloseable {
    InetSocketAddress localAddress();

    InetSocketAddress peerAddress();

    /** Creates the endpoint's one queue pair. The device may grant a shorter send queue. */
    QueuePair createQueuePair(int sendDepth, int receiveDepth) throws RdmaException;

    /** Completes, on the connection manager's thread, when the connection breaks or the peer ends it. */
    CompletableFuture<Ending> ended();

    /** Accepts the connection. Post receives first, because the peer may send at once. */
    void accept(byte[] privateData) throws RdmaException;

    void reject(byte[] privateData);

    /** Returns the private data of the peer's answer, which the fabric may have padded with zeros. */
    byte[] connect(byte[] privateData, Duration timeout) throws RdmaException;

    /** Disconnects, and destroys the queue pair and its registrations. The device then accesses no more memory. */
    @Override
    void close();

    record Ending(String reason, boolean orderly) {}
}
