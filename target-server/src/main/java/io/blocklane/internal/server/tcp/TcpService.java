package io.blocklane.internal.server.tcp;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.iscsi.IscsiTarget;
import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.LocalAddresses;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Listens for iSCSI on TCP. Its threads are not the API's, since they poll, and since no request may hold up I/O. */
public final class TcpService implements AutoCloseable {
    private static final int BACKLOG = 1024;
    private static final int DEFAULT_EVENTS = 0;

    private final IscsiTarget target;
    private final TcpOptions options;
    private final Semaphore sessions;
    private final EventLoopGroup threads;
    private final Map<EventExecutor, TcpLoop> loops = new HashMap<>();
    private final List<Channel> listeners = new ArrayList<>();

    public TcpService(IscsiTarget target, TcpOptions options) throws IOException {
        this.target = target;
        this.options = options;
        sessions = new Semaphore(options.maxSessions());
        threads = new MultiThreadIoEventLoopGroup(
                options.threads(),
                new DefaultThreadFactory("tcp-poller"),
                EpollIoHandler.newFactory(DEFAULT_EVENTS, () -> new SpinBeforeSleep(options.spin())));
        for (EventExecutor thread : threads) {
            loops.put(thread, new TcpLoop(thread));
        }
    }

    /** Returns the address at which initiators reach the listener. */
    public InetSocketAddress listen(InetSocketAddress address) throws IOException {
        ChannelFuture bound = new ServerBootstrap()
                .group(threads)
                .channel(EpollServerSocketChannel.class)
                .option(ChannelOption.SO_BACKLOG, BACKLOG)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        TcpLoop loop = requireNonNull(loops.get(channel.eventLoop()));
                        channel.pipeline().addLast(new TcpConnection(TcpService.this, loop, channel));
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw new IOException(
                    "cannot listen on iSCSI port " + Addresses.format(address) + " ("
                            + bound.cause().getMessage()
                            + "): stop the program that holds it, or choose another with --iscsi-port or --listen",
                    bound.cause());
        }
        listeners.add(bound.channel());
        InetAddress host = address.getAddress();
        InetAddress reachable = !host.isAnyLocalAddress()
                ? host
                : LocalAddresses.routable().stream().findFirst().orElse(InetAddress.getLoopbackAddress());
        return new InetSocketAddress(
                reachable, ((InetSocketAddress) bound.channel().localAddress()).getPort());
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

    public boolean isFull() {
        return sessions.availablePermits() == 0;
    }

    /** Counts a connection until its memory is back. */
    public int connectionCount() {
        return loops.values().stream()
                .mapToInt(loop -> loop.connections().size())
                .sum();
    }

    @Override
    public void close() {
        listeners.forEach(listener -> listener.close().awaitUninterruptibly());
        loops.values().stream().map(TcpLoop::disconnectAll).toList().forEach(CompletableFuture::join);
        threads.shutdownGracefully(0, 0, TimeUnit.SECONDS).awaitUninterruptibly();
        loops.values().forEach(TcpLoop::close);
    }
}
