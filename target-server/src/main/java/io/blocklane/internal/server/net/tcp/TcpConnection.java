package io.blocklane.internal.server.net.tcp;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.net.CommandQueue;
import io.blocklane.internal.server.net.Connection;
import io.blocklane.internal.verbs.Addresses;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.epoll.EpollChannelOption;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One TCP connection. A storage protocol subclasses it, receives the socket's bytes in {@link #onInput}, and replies
 * through the {@link SocketWriter}. The poller thread owns the connection, and other threads may call only the methods
 * of {@link Connection}.
 *
 * <p>Anyone can connect, so a protocol must use little of a connection's memory until it has called
 * {@link #countAsSession} after a login. The memory is freed once the socket is closed and the commands have drained.
 */
public abstract class TcpConnection implements Connection {
    private static final Logger LOG = LoggerFactory.getLogger(TcpConnection.class);

    /**
     * Output may queue up by this much beyond what the protocol's commands need. A peer that causes more is not
     * reading.
     */
    private static final int UNSENT_SLACK = 64 * 1024;

    private final TcpService service;
    private final TcpPoller poller;
    private final Channel channel;
    private final InetSocketAddress local;
    private final InetSocketAddress peer;
    private final SocketWriter writer;
    private final SocketReader receiver;
    private final AtomicBoolean pollScheduled = new AtomicBoolean();
    private final Runnable poll = this::pollCommands;
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();
    private @Nullable NativeMemory memory;
    private boolean counted;
    private boolean light;
    private boolean probedByTcp;
    private boolean heard;
    private long silentSeconds;
    private boolean closed;

    @SuppressWarnings("this-escape") // the reader is not used before the connection is started
    protected TcpConnection(TcpEndpoint endpoint) {
        service = endpoint.service;
        poller = endpoint.poller;
        channel = endpoint.channel;
        local = (InetSocketAddress) channel.localAddress();
        peer = (InetSocketAddress) channel.remoteAddress();
        writer = new SocketWriter(channel, poller.pipe(), poller.gatherBuffers());
        receiver = new SocketReader(this, poller.input());
    }

    // What a protocol provides.

    /** Runs once, before any input. */
    protected abstract void onOpen();

    /** Must consume all of {@code input}, because the poller thread reads its next connection into the same buffer. */
    protected abstract void onInput(ByteBuffer input) throws IOException;

    /**
     * Returns the place where the stream's next bytes belong, to have them received there without a copy, or null. The
     * place is a duplicate of the buffer from {@link #mapMemory}, with its position and limit set. The next call of
     * {@link #onInput} then gets this same buffer.
     */
    protected abstract @Nullable ByteBuffer placeOfNextInput();

    /** Whether a header is due that probably has much data behind it, which {@link #placeOfNextInput} could place. */
    protected abstract boolean expectsLargeMessage();

    /** Runs once a second. */
    protected abstract void onTick(long now);

    /** Asks a peer that has been silent for half the timeout to send something. */
    protected void ping() {}

    /** Stops taking input, and writes the only log line for the end of the connection. */
    protected abstract void onClosed(String reason, boolean orderly);

    /** The connection's commands, or null until a login has succeeded. */
    protected abstract @Nullable CommandQueue commands();

    // What a protocol calls.

    public final InetSocketAddress localAddress() {
        return local;
    }

    public final InetSocketAddress peerAddress() {
        return peer;
    }

    protected final SocketWriter socket() {
        return writer;
    }

    protected final LaneScheduler laneScheduler() {
        return poller.laneScheduler();
    }

    /** The size of the data pool, which is at the start of the memory that {@link #mapMemory} returns. */
    protected final int poolBytes() {
        return service.options().bufferBytes();
    }

    /**
     * Gives the connection its data pool. A page takes up memory only once it is used.
     *
     * @param extraBytes memory that the protocol wants after the pool
     */
    protected final ByteBuffer mapMemory(int extraBytes) throws IOException {
        memory = new NativeMemory(poolBytes() + extraBytes);
        return memory.bytes();
    }

    /**
     * Counts the connection against the server's limit.
     *
     * @param copiedBytes the most that the responses to all commands together can have copied into the socket's queue
     */
    protected final void countAsSession(int copiedBytes) throws IOException {
        if (!service.sessions().tryAcquire()) {
            throw new IOException("the limit of " + service.options().maxSessions()
                    + " connections is reached; see limits.max-connections");
        }
        counted = true;
        limitUnsent(2 * poolBytes() + copiedBytes + UNSENT_SLACK);
    }

    /** Notes that the connection will move hardly any data, so that its poller is as free for others as before. */
    protected final void markAsLight() {
        if (!light) {
            light = true;
            poller.load().decrementAndGet();
        }
    }

    /** For a protocol that cannot ask its peer for a sign of life. TCP's own probes then enforce the peer timeout. */
    protected final void leaveProbingToTcp() {
        int seconds = (int) service.options().timeout().toSeconds();
        probedByTcp = true;
        channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
        channel.config().setOption(EpollChannelOption.TCP_KEEPIDLE, seconds / 2);
        channel.config().setOption(EpollChannelOption.TCP_KEEPINTVL, 1);
        channel.config().setOption(EpollChannelOption.TCP_USER_TIMEOUT, (int)
                service.options().timeout().toMillis());
    }

    protected final void setTypeOfService(int typeOfService) {
        // A failed write closes the socket some time before this class hears of it.
        if (channel.isOpen()) {
            channel.config().setOption(ChannelOption.IP_TOS, typeOfService);
        }
    }

    protected final boolean isClosed() {
        return closed;
    }

    @Override
    public final void execute(Runnable action) {
        channel.eventLoop().execute(() -> guard(action));
    }

    @Override
    public final boolean isOnPollerThread() {
        return channel.eventLoop().inEventLoop();
    }

    @Override
    public final void wake() {
        if (!pollScheduled.getAndSet(true)) {
            try {
                channel.eventLoop().execute(poll);
            } catch (RejectedExecutionException stopped) {
                // The poller thread handled the completion before this call, and the server has stopped since.
            }
        }
    }

    private void pollCommands() {
        CommandQueue polled = requireNonNull(commands());
        try {
            polled.poll();
            writer.flush();
        } catch (RuntimeException | Error e) {
            fail(e);
        }
        pollScheduled.set(false);
        // Continue in the next turn, so that a deep queue of large reads cannot starve the other connections.
        if (polled.needsPoll() && !pollScheduled.getAndSet(true)) {
            poller.inNextTurn(poll);
        }
    }

    private void guard(Runnable action) {
        try {
            action.run();
            writer.flush();
        } catch (RuntimeException | Error e) {
            fail(e);
        }
    }

    private void fail(Throwable cause) {
        if (!(cause instanceof IOException)) {
            LOG.error("The connection from {} hit a bug", Addresses.format(peer), cause);
        }
        close(String.valueOf(cause.getMessage()), false);
    }

    @Override
    public final void disconnect(String reason) {
        execute(() -> close(reason, true));
    }

    private void limitUnsent(int bytes) {
        channel.config().setWriteBufferWaterMark(new WriteBufferWaterMark(bytes / 2, bytes));
    }

    /** The poller thread calls this once a second. */
    void tick() {
        if (!closed) {
            guard(this::watchPeer);
        }
    }

    private void watchPeer() {
        onTick(System.nanoTime());
        long timeout = service.options().timeout().toSeconds();
        silentSeconds = heard || probedByTcp ? 0 : silentSeconds + 1;
        heard = false;
        if (silentSeconds >= timeout) {
            close("the peer has not answered for " + timeout + " s", false);
        } else if (silentSeconds == timeout / 2) {
            ping();
        }
    }

    CompletableFuture<Boolean> released() {
        return released;
    }

    public final void close(String reason, boolean orderly) {
        if (closed) {
            return;
        }
        closed = true;
        onClosed(reason, orderly);
        writer.discard();
        CommandQueue commands = commands();
        if (commands != null) {
            commands.shutDown();
        }
        var unused = channel.close();
    }

    /**
     * Frees the memory once the commands have drained. By now Netty has dropped the writes that pointed into the
     * memory, but volume I/O may still be using it.
     */
    private void onChannelClosed() {
        close("the peer disconnected", true);
        CommandQueue commands = commands();
        CompletableFuture<Boolean> drained =
                commands == null ? CompletableFuture.completedFuture(true) : commands.drained();
        var unused = drained.thenRun(() -> channel.eventLoop().execute(() -> {
            if (memory != null) {
                memory.close();
            }
            if (counted) {
                service.sessions().release();
            }
            markAsLight();
            poller.connections().remove(this);
            released.complete(true);
        }));
    }

    void start() {
        channel.config().setRecvByteBufAllocator(receiver);
        limitUnsent(UNSENT_SLACK);
        poller.connections().add(this);
        onOpen();
        var unused =
                channel.closeFuture().addListener(done -> channel.eventLoop().execute(this::onChannelClosed));
        channel.pipeline().addLast(new SocketEvents());
    }

    private final class SocketEvents extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {

            heard = true;
            try {
                onInput(receiver.received((ByteBuf) message));
            } catch (IOException | RuntimeException | Error e) {
                fail(e);
            }
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            writer.flush();
        }

        /** Applies backpressure: stops reading from a peer that does not read its responses. */
        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            channel.config().setAutoRead(channel.isWritable());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            // An I/O error counts as an orderly close, because many initiators disconnect with a TCP reset.
            close("the connection broke: " + cause.getMessage(), cause instanceof IOException);
        }
    }
}
