package io.blocklane.internal.server.tcp;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.iscsi.Datamover;
import io.blocklane.internal.server.iscsi.IscsiConnection;
import io.blocklane.internal.server.iscsi.IscsiSession;
import io.blocklane.internal.server.iscsi.Negotiation;
import io.blocklane.internal.server.scsi.TaskSet;
import io.blocklane.internal.verbs.Addresses;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The datamover for one TCP connection. Its event loop owns it. Memory is mapped only once a login has succeeded. */
final class TcpConnection extends ChannelInboundHandlerAdapter implements Datamover {
    private static final Logger LOG = LoggerFactory.getLogger(TcpConnection.class);

    /** Before the login, and beyond all that a session's tasks can have unsent, the peer is just not reading. */
    private static final int UNSENT_SLACK = 64 * 1024;

    private final TcpService service;
    private final TcpLoop loop;
    private final Channel channel;
    private final InetSocketAddress local;
    private final InetSocketAddress peer;
    private final IscsiConnection iscsi;
    private final PduDecoder decoder;
    private final PduWriter writer;
    private final AtomicBoolean pollScheduled = new AtomicBoolean();
    private final Runnable poll = this::pollTasks;
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();

    private @Nullable NativeMemory memory;
    private @Nullable TaskSet tasks;
    private boolean heard;
    private long silentSeconds;
    private boolean closed;

    TcpConnection(TcpService service, TcpLoop loop, Channel channel) {
        this.loop = loop;
        this.service = service;
        this.channel = channel;
        local = (InetSocketAddress) channel.localAddress();
        peer = (InetSocketAddress) channel.remoteAddress();
        iscsi = new IscsiConnection(service.target(), this);
        decoder = new PduDecoder(iscsi);
        writer = new PduWriter(channel, iscsi.numbers(), loop.pipe());
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        channel.config().setRecvByteBufAllocator(loop.receiveBuffer());
        limitUnsent(UNSENT_SLACK);
        loop.connections().add(this);
        iscsi.open();

        var unused =
                channel.closeFuture().addListener(done -> channel.eventLoop().execute(this::onChannelClosed));
    }

    private void limitUnsent(int bytes) {
        channel.config().setWriteBufferWaterMark(new WriteBufferWaterMark(bytes / 2, bytes));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf input = (ByteBuf) message;
        heard = true;
        try {
            decoder.decode(input.internalNioBuffer(input.readerIndex(), input.readableBytes()));
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        writer.flush();
    }

    /** A peer that does not read its answers is not read from either. */
    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        channel.config().setAutoRead(channel.isWritable());
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        // A reset is how many initiators leave.
        close("the connection broke: " + cause.getMessage(), cause instanceof IOException);
    }

    /** Once a second. */
    void tick() {
        if (!closed) {
            guard(this::watchPeer);
        }
    }

    private void watchPeer() {
        iscsi.tick(System.nanoTime());
        long timeout = service.options().timeout().toSeconds();
        silentSeconds = heard ? 0 : silentSeconds + 1;
        heard = false;
        if (silentSeconds >= timeout) {
            close("the peer has not answered for " + timeout + " s", false);
        } else if (silentSeconds == timeout / 2) {
            iscsi.ping();
        }
    }

    @Override
    public TaskSet createTasks(IscsiSession session) throws IOException {
        if (!service.sessions().tryAcquire()) {
            throw new IOException("the limit of " + service.options().maxSessions()
                    + " connections is reached; see limits.max-connections");
        }
        int poolBytes = service.options().bufferBytes();
        try {
            memory = new NativeMemory(poolBytes + IscsiSession.TASKS * Negotiation.TCP_FIRST_BURST);
        } catch (IOException e) {
            service.sessions().release();
            throw e;
        }
        BufferPool pool = new BufferPool(0, poolBytes);
        Loans loans = new Loans(pool, poolBytes, iscsi.numbers(), writer);
        TaskSet created = new TaskSet(this, loop.scheduler(), loop.copier(), pool, IscsiSession.TASKS);
        for (int i = 0; i < IscsiSession.TASKS; i++) {
            var unused = new TcpTask(
                    session, created, this, loans, memory.bytes(), poolBytes + i * Negotiation.TCP_FIRST_BURST);
        }
        limitUnsent(2 * poolBytes + IscsiSession.TASKS * PduWriter.MAX_COPIED_BYTES + UNSENT_SLACK);
        tasks = created;
        return created;
    }

    PduWriter writer() {
        return writer;
    }

    @Override
    public int responsesSent() {
        return iscsi.numbers().nextStatSn();
    }

    @Override
    public String describeRoute() {
        return "TCP port " + peer.getPort();
    }

    @Override
    public boolean isRdma() {
        return false;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress peerAddress() {
        return peer;
    }

    @Override
    public void send(Pdu header, ByteBuffer data) {
        if (!closed) {
            writer.copy(header, data);
        }
    }

    @Override
    public void startFullFeature(SessionParameters parameters) {
        decoder.use(parameters);
        writer.use(parameters);
        if (tasks != null) {
            channel.config()
                    .setOption(
                            ChannelOption.IP_TOS,
                            tasks.nexus().destination().lane().typeOfService());
        }
    }

    @Override
    public void execute(Runnable action) {
        channel.eventLoop().execute(() -> guard(action));
    }

    @Override
    public void wake() {
        if (!pollScheduled.getAndSet(true)) {
            try {
                channel.eventLoop().execute(poll);
            } catch (RejectedExecutionException stopped) {
                // The thread saw the completion before this call, and the server has stopped since.
            }
        }
    }

    private void pollTasks() {
        TaskSet polled = requireNonNull(tasks);
        try {
            polled.poll();
            writer.flush();
        } catch (RuntimeException | Error e) {
            fail(e);
        }
        pollScheduled.set(false);
        // A deep queue of large reads would otherwise keep the thread from its other connections.
        if (polled.needsPoll() && !pollScheduled.getAndSet(true)) {
            loop.inNextTurn(poll);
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
    public void disconnect(String reason) {
        execute(() -> close(reason, true));
    }

    @Override
    public void finish(String reason) {
        decoder.stop();
        writer.whenSent(() -> disconnect(reason));
    }

    @Override
    public void close(String reason, boolean orderly) {
        if (closed) {
            return;
        }
        closed = true;
        iscsi.onClosed(reason, orderly);
        decoder.stop();
        writer.discard();
        if (tasks != null) {
            tasks.shutDown();
        }
        var unused = channel.close();
    }

    /** By now Netty has dropped the writes that pointed into our memory. The store may still be using it. */
    private void onChannelClosed() {
        close("the peer disconnected", true);

        CompletableFuture<Boolean> drained = tasks == null ? CompletableFuture.completedFuture(true) : tasks.drained();
        var unused = drained.thenRun(() -> channel.eventLoop().execute(() -> {
            if (memory != null) {
                memory.close();
                service.sessions().release();
            }
            loop.connections().remove(this);
            released.complete(true);
        }));
    }

    CompletableFuture<Boolean> released() {
        return released;
    }
}
