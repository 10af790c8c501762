package io.blocklane.internal.verbs;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The RDMA connection manager, which listens for connections and resolves routes to peers. */
public interface Fabric {
    enum DeviceType {
        /** InfiniBand or RoCE. They share a transport protocol, and their port numbers are separate from TCP's. */
        INFINIBAND,
        /** iWARP runs over TCP, and so competes with the machine's sockets for port numbers. */
        IWARP
    }

    /** Returns the type of the RDMA device that currently has this local address, if any does. */
    Optional<DeviceType> deviceAt(InetAddress address);

    /**
     * Listens for connections. A loopback address listens on every address, as a wildcard does. {@code acceptor} runs
     * on the connection manager's thread, so it must not block.
     */
    Listener listen(InetSocketAddress address, Acceptor acceptor) throws RdmaException;

    /** Finds the device and the route to {@code peer}. The fabric maps the type of service to a priority or a virtual lane. */
    Endpoint resolve(InetSocketAddress peer, int typeOfService, Duration timeout) throws RdmaException;

    /** Throws if the process may not lock this much memory, so that the error precedes the first connection. */
    void requireLockable(long bytes) throws IOException;

    interface Acceptor {
        /** The receiver owns the endpoint: it accepts or rejects it, and closes it. */
        void onConnectRequest(Endpoint endpoint, byte[] privateData);
    }

    interface Listener extends AutoCloseable {
        InetSocketAddress address();

        /**
         * Completes with the reason when the listener's device is removed, or its address moves to another device. The
         * listener then accepts no more connections.
         */
        CompletableFuture<String> lost();

        @Override
        void close();
    }
}
