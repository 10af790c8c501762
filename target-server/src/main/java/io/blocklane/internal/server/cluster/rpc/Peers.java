package io.blocklane.internal.server.cluster.rpc;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.UnansweredException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Sends requests to nodes by name. A request to this node is served in the caller's thread. */
public final class Peers {
    /** The timeout for slow requests. A call to a node that is found to be down ends at once. */
    private static final Duration LONG = Duration.ofMinutes(5);

    /** What is known of the other nodes. */
    public interface Directory {
        Optional<String> addressOf(String node);

        /** The nodes that answered when they were last called, this one included. */
        Set<String> nodesUp();
    }

    private final NodeContext node;
    private final Directory directory;
    private final PeerTransport transport;
    private final Request.Handler self;

    public Peers(NodeContext node, Directory directory, PeerTransport transport, Request.Handler self) {
        this.node = node;
        this.directory = directory;
        this.transport = transport;
        this.self = self;
    }

    public <R> R call(String name, Request<R> request) throws IOException {
        return call(name, request, LONG);
    }

    public <R> R call(String name, Request<R> request, Duration timeout) throws IOException {
        if (name.equals(node.name())) {
            return self.serve(request);
        }
        String address = directory
                .addressOf(name)
                .orElseThrow(() -> new UnansweredException("node " + name + " is not in the cluster"));
        return transport.call(name, address, request, timeout);
    }

    /**
     * Sends the request in parallel to all other nodes that are up. The result leaves out the nodes whose call fails.
     */
    public <R> List<R> callOthers(Request<R> request) {
        List<CompletableFuture<Optional<R>>> calls = directory.nodesUp().stream()
                .filter(name -> !name.equals(node.name()))
                .map(name -> CompletableFuture.supplyAsync(() -> tryCall(name, request), node.background()))
                .toList();
        return calls.stream().flatMap(call -> node.clock().join(call).stream()).toList();
    }

    private <R> Optional<R> tryCall(String name, Request<R> request) {
        try {
            return Optional.of(call(name, request, node.options().callTimeout()));
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    public void disconnect(String name) {
        transport.disconnect(name);
    }
}
