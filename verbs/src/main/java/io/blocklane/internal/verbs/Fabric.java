package io.blocklane.internal.verbs;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** The connection manager. */
public interface Fabric {
    /** {@code acceptor} runs on the connection manager's thread, so it must not block. */
    Listener listen(InetSocketAddress address, Acceptor acceptor) throws RdmaException;

    /** Finds the device and the route to {@code peer}. The fabric maps the type of service to a priority or a virtual lane. */
    Endpoint resolve(InetSocketAddress peer, int typeOfService, Duration timeout) throws RdmaException;

    /** Refuses early, if the process may not lock that much memory, what the first connection would run into. */
    void requireLockable(long bytes) throws IOException;

    interface Acceptor {
        /** The receiver owns the endpoint: it accepts or rejects it, and closes it. */
        void onConnectRequest(Endpoint endpoint, byte[] privateData);
    }

    interface Listener extends AutoCloseable {
        InetSocketAddress address();

        @Override
        void close();
    }
}
