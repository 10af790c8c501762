package io.blocklane.internal.server.net.rdma;

import io.blocklane.internal.server.export.RefusalLog;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.LocalAddresses;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/**
 * The threads of the RDMA transports: the poller threads, and one control thread. Setting up or tearing down a
 * connection blocks, so the control thread does both.
 */
public final class RdmaService implements AutoCloseable {
    private static final int MAX_PENDING_REQUESTS = 1024;

    /**
     * A storage protocol's handler for connection requests. It runs on the control thread, and takes ownership of the
     * endpoint.
     */
    public interface Protocol {
        void accept(Endpoint endpoint, byte[] privateData);

        /** The private data that tells the peer that the target is short of resources. */
        byte[] busy();
    }

    private final Fabric fabric;
    private final RdmaOptions options;
    private final RefusalLog refusals;
    private final List<RdmaPoller> pollers = new ArrayList<>();
    private final ExecutorService control = Executors.newSingleThreadExecutor(task -> new Thread(task, "rdma-control"));
    private final Set<RdmaConnection> connections = ConcurrentHashMap.newKeySet();
    private final Semaphore pendingRequests = new Semaphore(MAX_PENDING_REQUESTS);
    private int nextPoller;

    public RdmaService(Fabric fabric, RdmaOptions options, RefusalLog refusals) throws IOException {
        this.refusals = refusals;
        this.fabric = fabric;
        this.options = options;
        for (int i = 0; i < options.pollers(); i++) {
            pollers.add(new RdmaPoller("rdma-poller-" + i, options.spin()));
        }
        pollers.forEach(RdmaPoller::start);
    }

    /** The caller closes the listener, before it closes this service. */
    public Fabric.Listener listen(InetSocketAddress address, Protocol protocol) throws RdmaException {
        return fabric.listen(address, (endpoint, privateData) -> {
            if (pendingRequests.tryAcquire()) {
                control.execute(() -> {
                    pendingRequests.release();
                    admit(address.getAddress(), endpoint, privateData, protocol);
                });
            } else {
                endpoint.close();
            }
        });
    }

    public Fabric fabric() {
        return fabric;
    }

    private void admit(InetAddress listening, Endpoint endpoint, byte[] privateData, Protocol protocol) {
        String refusal = null;
        // The kernel treats a loopback address as a wildcard, and would admit peers from the whole fabric.
        if (listening.isLoopbackAddress()
                && !LocalAddresses.includes(endpoint.peerAddress().getAddress())) {
            refusal = "the server listens on loopback only; see --listen";
        } else if (connections.size() >= options.maxConnections()) {
            refusal =
                    "the limit of " + options.maxConnections() + " connections is reached; see limits.max-connections";
        }
        if (refusal == null) {
            protocol.accept(endpoint, privateData);
        } else {
            refusals.refused(endpoint.peerAddress().getAddress().getHostAddress(), refusal);
            endpoint.reject(protocol.busy());
            endpoint.close();
        }
    }

    RdmaOptions options() {
        return options;
    }

    Executor control() {
        return control;
    }

    /** @param light whether the connection will move hardly any data, and so does not use up its poller's turn */
    RdmaPoller nextPoller(boolean light) {
        int chosen = (nextPoller + 1) % pollers.size();
        nextPoller = light ? nextPoller : chosen;
        return pollers.get(chosen);
    }

    Set<RdmaConnection> connections() {
        return connections;
    }

    /** The number of connections. A closed connection counts until its queue pair and memory have been freed. */
    public int connectionCount() {
        return connections.size();
    }

    @Override
    public void close() {
        // List the connections on the control thread, so that a login in progress is included.
        CompletableFuture.supplyAsync(() -> List.copyOf(connections), control).join().stream()
                .map(connection -> {
                    connection.disconnect("the server is stopping");
                    return connection.released();
                })
                .toList()
                .forEach(CompletableFuture::join);
        control.shutdown();
        try {
            for (RdmaPoller poller : pollers) {
                poller.stop();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
