package io.blocklane.internal.target.tcp;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.target.iscsi.IscsiTarget;
import io.blocklane.internal.target.scsi.LaneScheduler;
import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.LocalAddresses;
import io.netty.channel.Channel;
import io.netty.util.concurrent.EventExecutor;
import io.vertx.core.Deployable;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Vertx;
import io.vertx.core.internal.net.NetSocketInternal;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.NetSocket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** Listens for iSCSI on TCP. Vert.x accepts and spreads the connections; each then runs in its Netty pipeline. */
public final class TcpService implements AutoCloseable {
    private static final int BACKLOG = 1024;
    /** Vert.x's name for "any free port, but the same one for all event loops". */
    private static final int SHARED_FREE_PORT = -1;

    private final Vertx vertx;
    private final IscsiTarget target;
    private final TcpOptions options;
    private final Semaphore sessions;
    private final Set<TcpConnection> connections = ConcurrentHashMap.newKeySet();
    private final Map<EventExecutor, LaneScheduler> schedulers = new ConcurrentHashMap<>();
    private final List<String> deployments = new ArrayList<>();

    public TcpService(Vertx vertx, IscsiTarget target, TcpOptions options) {
        this.vertx = vertx;
        this.target = target;
        this.options = options;
        sessions = new Semaphore(options.maxSessions());
    }

    /** Returns the address at which initiators reach the listener. */
    public InetSocketAddress listen(InetSocketAddress address) throws IOException {
        InetAddress host = address.getAddress();
        NetServerOptions socket = new NetServerOptions()
                .setAcceptBacklog(BACKLOG)
                .setTcpNoDelay(true)
                .setReuseAddress(true);
        AtomicInteger port = new AtomicInteger();
        Supplier<Deployable> listener = () -> context -> vertx.createNetServer(socket)
                .connectHandler(this::accept)
                .listen(address.getPort() == 0 ? SHARED_FREE_PORT : address.getPort(), host.getHostAddress())
                .onSuccess(server -> port.set(server.actualPort()));
        try {
            deployments.add(vertx.deployVerticle(listener, new DeploymentOptions().setInstances(options.threads()))
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join());
        } catch (CompletionException e) {
            throw new IOException(
                    "cannot listen on iSCSI port " + Addresses.format(address) + " ("
                            + requireNonNull(e.getCause()).getMessage()
                            + "): stop the program that holds it, or choose another with --iscsi-port or --listen",
                    e);
        }
        InetAddress reachable = !host.isAnyLocalAddress()
                ? host
                : LocalAddresses.routable().stream().findFirst().orElse(InetAddress.getLoopbackAddress());
        return new InetSocketAddress(reachable, port.get());
    }

    private void accept(NetSocket socket) {
        var vertxHandler = ((NetSocketInternal) socket).channelHandlerContext();
        Channel channel = vertxHandler.channel();
        channel.pipeline().addBefore(vertxHandler.name(), "iscsi", new TcpConnection(this, channel));
    }

    /** Netty runs a plain task before it next looks at its sockets, but a scheduled one only afterwards. */
    LaneScheduler schedulerOf(EventExecutor loop) {
        return schedulers.computeIfAbsent(
                loop,
                key -> new LaneScheduler(action -> {
                    var unused = loop.schedule(action, 0, TimeUnit.NANOSECONDS);
                }));
    }

    IscsiTarget target() {
        return target;
    }

    TcpOptions options() {
        return options;
    }

    Semaphore sessions() {
        return sessions;
    }

    Set<TcpConnection> connections() {
        return connections;
    }

    /** Counts a connection until its memory is back. */
    public int connectionCount() {
        return connections.size();
    }

    @Override
    public void close() {
        connections.forEach(connection -> connection.disconnect("the server is stopping"));
        deployments.forEach(id -> vertx.undeploy(id).await());
        List.copyOf(connections).forEach(connection -> connection.released().join());
    }
}
