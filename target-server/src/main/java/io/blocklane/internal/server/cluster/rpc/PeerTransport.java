package io.blocklane.internal.server.cluster.rpc;

import io.blocklane.internal.server.cluster.node.UnansweredException;
import java.io.IOException;
import java.time.Duration;

/** Carries requests to other nodes. */
public interface PeerTransport {
    /**
     * Sends a request, and blocks until its answer arrives. Throws {@link UnansweredException} if no answer came, in
     * which case the request may have been served.
     */
    <R> R call(String node, String address, Request<R> request, Duration timeout) throws IOException;

    /** Ends the calls to that node. The next call connects again at once. */
    void disconnect(String node);

    /** Ends all calls, and refuses later ones. */
    void close();
}
