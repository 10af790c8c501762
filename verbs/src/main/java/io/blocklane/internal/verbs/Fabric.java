package io.blocklane.internal.verbs;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The connection manager. */
public interface Fabric {
    enum DeviceType {
        /** InfiniBand or RoCE, which share their transport and have port numbers of their own. */
        INFINIBAND,
        /** It runs over TCP, and so competes with the machine's sockets for port numbers. */
        IWARP
    }

    /** The kind of device that has this address of the machine now, if any has. */
    Optional<DeviceType> deviceAt(InetAddress address);

    /**
     * A loopback address stands for every address, as a wildcard does. {@code acceptor} runs on the connection
     * manager's thread, so it must not block.
     */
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

        /** Completes, with the reason, when its device is removed or its address moves to another. It accepts no more then. */
        CompletableFuture<String> lost();

        @Override
        void close();
    }
}
