package io.blocklane.internal.verbs;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** One end of a connection, from the request to the teardown. Its calls may block, so pollers leave them to others. */
public interface Endpoint extends AutoCloseable {
    InetSocketAddress localAddress();

    InetSocketAddress peerAddress();

    /** Creates the endpoint's one queue pair. The device may grant a shorter send queue. */
    QueuePair createQueuePair(int sendDepth, int receiveDepth) throws RdmaException;

    /** Completes, on the connection manager's thread, when the connection breaks or the peer ends it. */
    CompletableFuture<Ending> ended();

    /** Post receives first: the peer may send at once. */
    void accept(byte[] privateData) throws RdmaException;

    void reject(byte[] privateData);

    /** Returns the private data of the peer's answer, which the fabric may have padded with zeros. */
    byte[] connect(byte[] privateData, Duration timeout) throws RdmaException;

    /** Disconnects and destroys the queue pair and its registrations. From then on the device leaves memory alone. */
    @Override
    void close();

    record Ending(String reason, boolean orderly) {}
}
