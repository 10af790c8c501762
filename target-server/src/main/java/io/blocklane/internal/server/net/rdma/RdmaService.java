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

/** The threads of the RDMA transports. Setting a connection up or tearing it down blocks, so the pollers leave it to another. */
public final class RdmaService implements AutoCloseable {
    private static final int MAX_PENDING_REQUESTS = 1024;

    /** A transport's answer to a connection request. It runs on the control thread, and owns the endpoint. */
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
        // The kernel takes a loopback address for a wildcard, and would let the whole fabric in.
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

    RdmaPoller nextPoller() {
        nextPoller = (nextPoller + 1) % pollers.size();
        return pollers.get(nextPoller);
    }

    Set<RdmaConnection> connections() {
        return connections;
    }

    /** Counts a connection until its queue pair and its memory are back. */
    public int connectionCount() {
        return connections.size();
    }

    @Override
    public void close() {
        // Behind any login that is under way.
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
