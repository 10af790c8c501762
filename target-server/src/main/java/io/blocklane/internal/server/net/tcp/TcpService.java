package io.blocklane.internal.server.net.tcp;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.LocalAddresses;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoEventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.ThreadPerTaskExecutor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Listens on TCP, and runs the poller threads. They are separate from the threads of the REST API, because they spin,
 * and because no API request may delay I/O.
 */
public final class TcpService implements AutoCloseable {
    private static final int BACKLOG = 1024;
    private static final int DEFAULT_EVENTS = 0;

    /** A storage protocol that runs over TCP. */
    public interface Protocol {
        /** The protocol's name, for messages. */
        String name();

        /** The command-line option that sets the protocol's port, for messages. */
        String portOption();

        /** Runs on the poller thread that will own the connection. */
        TcpConnection accept(TcpEndpoint endpoint) throws IOException;
    }

    private final TcpOptions options;
    private final Semaphore sessions;
    private final EventLoopGroup threads;
    private final Map<EventExecutor, TcpPoller> pollers = new HashMap<>();
    private final List<Channel> listeners = new ArrayList<>();

    public TcpService(TcpOptions options) throws IOException {

        this.options = options;
        sessions = new Semaphore(options.maxSessions());
        threads = new MultiThreadIoEventLoopGroup(
                options.threads(),
                new ThreadPerTaskExecutor(new DefaultThreadFactory("tcp-poller")),
                all -> () -> leastLoaded(all),
                EpollIoHandler.newFactory(DEFAULT_EVENTS, () -> new SpinBeforeSleep(options.spin())));
        for (EventExecutor thread : threads) {
            pollers.put(thread, new TcpPoller((IoEventLoop) thread));
        }
    }

    /**
     * Picks the poller for a new connection. Taking turns would not do: an NVMe host opens an admin queue and an I/O
     * queue, so every second poller would get only admin queues.
     */
    private EventExecutor leastLoaded(EventExecutor[] all) {
        EventExecutor chosen = Stream.of(all)
                .min(Comparator.comparingInt(thread -> pollerOf(thread).load().get()))
                .orElseThrow();
        pollerOf(chosen).load().incrementAndGet();
        return chosen;
    }

    private TcpPoller pollerOf(EventExecutor thread) {
        return requireNonNull(pollers.get(thread));
    }

    /** Returns the address at which initiators reach the listener. */
    public InetSocketAddress listen(InetSocketAddress address, Protocol protocol) throws IOException {
        ChannelFuture bound = new ServerBootstrap()
                .group((EventLoop) threads.iterator().next(), threads)
                .channel(EpollServerSocketChannel.class)
                .option(ChannelOption.SO_BACKLOG, BACKLOG)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) throws IOException {
                        TcpPoller poller = pollerOf(channel.eventLoop());
                        protocol.accept(new TcpEndpoint(TcpService.this, poller, channel))
                                .start();
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw new IOException(
                    "cannot listen on " + protocol.name() + " port " + Addresses.format(address) + " ("
                            + bound.cause().getMessage() + "): stop the program that holds it, or choose another with "
                            + protocol.portOption() + " or --listen",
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

    TcpOptions options() {
        return options;
    }

    Semaphore sessions() {
        return sessions;
    }

    public boolean isFull() {
        return sessions.availablePermits() == 0;
    }

    /** The number of connections. A closed connection counts until its memory has been freed. */
    public int connectionCount() {
        return pollers.values().stream()
                .mapToInt(poller -> poller.connections().size())
                .sum();
    }

    @Override
    public void close() {
        listeners.forEach(listener -> listener.close().awaitUninterruptibly());
        pollers.values().stream().map(TcpPoller::disconnectAll).toList().forEach(CompletableFuture::join);
        threads.shutdownGracefully(0, 0, TimeUnit.SECONDS).awaitUninterruptibly();
        pollers.values().forEach(TcpPoller::close);
    }
}
