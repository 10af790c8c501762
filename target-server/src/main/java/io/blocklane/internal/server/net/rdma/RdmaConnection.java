package io.blocklane.internal.server.net.rdma;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.net.CommandQueue;
import io.blocklane.internal.server.net.Connection;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One RDMA connection: a queue pair and its memory. A storage protocol subclasses it. The memory holds, in this order,
 * the receive buffers, the send buffers, the data pool, and an area that is never registered.
 *
 * <p>The control thread creates the connection and calls {@link #open} or {@link #refuse}. After {@code open}, only the
 * poller thread uses it, apart from the methods of {@link Connection}. In each {@link #pollOnce}, the poller thread
 * continues the commands whose volume I/O has completed, passes received messages to {@link #onReceive}, completes
 * finished {@link Transfer}s, and posts new ones in the order in which they were offered.
 *
 * <p>After {@link #close}, the control thread closes the endpoint. The memory is freed only when that is done and the
 * commands have drained, so that neither the device nor a volume can still be using it.
 */
public abstract class RdmaConnection implements Connection {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaConnection.class);
    private static final int SEND_DEPTH = 512;
    private static final int CACHE_LINE = 64;

    /** The sizes of a connection's message buffers. */
    public record Layout(int receives, int receiveBytes, int sendBytes, int localBytes) {
        int receiveStride() {
            return (receiveBytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
        }

        public int messageBytes() {
            return BufferPool.pagesFor(receives * receiveStride() + sendBytes) * BufferPool.PAGE;
        }
    }

    private final RdmaService service;
    private final RdmaPoller poller;
    private final Endpoint endpoint;
    private final Layout layout;

    private final NativeMemory memory;
    private final QueuePair queuePair;
    private final MemoryRegion messages;
    private final int poolBytes;

    private final QueuePair.Receiver receiver = this::onReceive;
    private final Queue<Transfer> unqueued = new ArrayDeque<>();
    private final Queue<Transfer> inFlight = new ArrayDeque<>();
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();
    private @Nullable MemoryRegion pool;
    private String route = "";
    private boolean closed;
    private long deliveredAtTick;
    private boolean probeDue;
    private long lastProbe;
    private long lastProgress = System.nanoTime();

    /** If this constructor throws, the caller must still reject and close the endpoint. */
    protected RdmaConnection(RdmaService service, Endpoint endpoint, Layout layout) throws IOException {
        this(service, endpoint, layout, OptionalInt.empty());
    }

    /** @param smallPoolBytes the size of the data pool, for a connection that will move hardly any data */
    @SuppressWarnings("this-escape")
    protected RdmaConnection(RdmaService service, Endpoint endpoint, Layout layout, OptionalInt smallPoolBytes)
            throws IOException {
        this.service = service;
        this.endpoint = endpoint;
        this.layout = layout;

        poller = service.nextPoller(smallPoolBytes.isPresent());
        poolBytes = smallPoolBytes.orElse(service.options().bufferBytes());
        queuePair = endpoint.createQueuePair(SEND_DEPTH, layout.receives());
        memory = new NativeMemory(layout.messageBytes() + poolBytes + layout.localBytes());
        try {
            messages = queuePair.register(memory.bytes().slice(0, layout.messageBytes()), MemoryRegion.Access.LOCAL);

            for (int i = 0; i < layout.receives(); i++) {
                repost(i);
            }
            queuePair.post();
        } catch (IOException e) {
            memory.close();
            throw e;
        }
    }

    /**
     * Registers the data pool with the device. That locks the pool in memory, so it is done only for a peer that is
     * allowed to log in.
     */
    public final void registerPool() throws RdmaException {
        registerStartOfPool(poolBytes);
    }

    /** Registers as much of the data pool as a login needs, until {@link #registerPool} is called. */
    protected final void registerStartOfPool(int bytes) throws RdmaException {
        pool = queuePair.register(memory.bytes().slice(layout.messageBytes(), bytes), MemoryRegion.Access.READ_SINK);
    }

    protected abstract CommandQueue commands();

    /**
     * Handles a received message of {@code length} bytes. The message stays at {@link #receiveOffset} until the
     * protocol calls {@link #repost}.
     */
    protected abstract void onReceive(int index, int length) throws IOException;

    /** Runs in each turn, after the completions have been handled and before new work requests are posted. */
    protected void afterCompletions() throws IOException {}

    /** Runs about once a second. */
    protected void onTick(long now) {}

    /** Writes the only log line for the end of the connection. */
    protected abstract void onClosed(String reason, boolean orderly);

    /**
     * Accepts the connection and hands it to its poller thread. From then on, the connection closes itself if it fails.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    public final void open(byte[] privateData) {
        service.connections().add(this);
        try {
            endpoint.accept(privateData);
            route = queuePair.describeRoute();
            endpoint.ended().thenAccept(ending -> execute(() -> close(ending.reason(), ending.orderly())));
        } catch (RdmaException e) {
            execute(() -> close(String.valueOf(e.getMessage()), false));
        }
        poller.add(this);
    }

    /** Describes the connection's route for the log. Empty until the connection is open. */
    public final String describeRoute() {
        return route;
    }

    protected final QueuePair queuePair() {
        return queuePair;
    }

    /** Rejects the connection request and frees the memory. Call this instead of {@link #open}. */
    public final void refuse(byte[] privateData) {
        endpoint.reject(privateData);
        endpoint.close();
        memory.close();
    }

    protected final LaneScheduler laneScheduler() {
        return poller.laneScheduler();
    }

    /** An allocator for the data pool. A subclass asks for it once, to build its {@link #commands}. */
    protected final BufferPool newDataPool() {
        return new BufferPool(layout.messageBytes(), poolBytes);
    }

    public final ByteBuffer memory() {
        return memory.bytes();
    }

    public final int receiveOffset(int index) {
        return index * layout.receiveStride();
    }

    /** The offset in {@link #memory()} of the send buffers. */
    public final int sendOffset() {
        return receiveOffset(layout.receives());
    }

    /** The offset in {@link #memory()} of the unregistered area. */
    public final int localOffset() {
        return layout.messageBytes() + poolBytes;
    }

    public final void repost(int index) {
        queuePair.receive(index, messages, receiveOffset(index), layout.receiveBytes());
    }

    public final void offer(Transfer transfer) {
        unqueued.add(transfer);
    }

    // Work requests, for Transfer.queueWork to call. Offsets are relative to memory().

    public final void send(int offset, int length) {
        queuePair.send(messages, offset, length);
    }

    public final void sendAndInvalidate(int offset, int length, int remoteKey) {
        queuePair.sendAndInvalidate(messages, offset, length, remoteKey);
    }

    public final void write(int offset, int length, long remoteAddress, int remoteKey) {
        queuePair.write(requireNonNull(pool), offset - layout.messageBytes(), length, remoteAddress, remoteKey);
    }

    public final void read(int offset, int length, long remoteAddress, int remoteKey) {
        queuePair.read(requireNonNull(pool), offset - layout.messageBytes(), length, remoteAddress, remoteKey);
    }

    @Override
    public final void execute(Runnable action) {
        poller.execute(() -> {
            try {
                action.run();
            } catch (RuntimeException | Error e) {
                fail(e);
            }
        });
    }

    @Override
    public final void wake() {
        poller.wake();
    }

    @Override
    public final boolean isOnPollerThread() {
        return poller.isCurrentThread();
    }

    @Override
    public final void disconnect(String reason) {
        execute(() -> close(reason, true));
    }

    /** Once this returns true, the connection's memory may have been freed. */
    public final boolean isClosed() {
        return closed;
    }

    CompletableFuture<Boolean> released() {
        return released;
    }

    /** Serves the connection once. Returns the amount of work done, which is 0 if the connection is idle. */
    int pollOnce() {
        try {
            int work = commands().poll();
            if (closed) {
                return work;
            }
            work += queuePair.poll(receiver);
            Transfer transfer;
            while (!closed && (transfer = inFlight.peek()) != null && transfer.lastRequest <= queuePair.completed()) {
                inFlight.remove().completed();
                work++;
            }
            if (closed) {
                return 1;
            }
            afterCompletions();
            // The probe goes before the transfers, which on a busy connection fill the whole send queue.
            if (probeDue && queuePair.sendRoom() > 0) {
                probeDue = false;
                probe();
            }
            while (!closed && (transfer = unqueued.peek()) != null && transfer.queueWork(queuePair)) {
                transfer.lastRequest = queuePair.queued();
                inFlight.add(unqueued.remove());
                work++;
            }
            if (closed) {
                return 1;
            }
            queuePair.post();
            return work;
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
            return 1;
        }
    }

    boolean arm() {
        try {
            if (!closed) {
                queuePair.arm();
            }
        } catch (RdmaException e) {
            fail(e);
        }
        return !closed;
    }

    int eventFd() {
        return queuePair.eventFd();
    }

    void consumeEvent() {
        queuePair.consumeEvent();
    }

    /**
     * Detects a dead peer. A peer that loses power sends nothing, so a peer that has acknowledged nothing for half the
     * timeout is probed. An iWARP connection that has never been used may be unable to send the probe. Such a
     * connection is kept, because Linux leaves SRP channels unused for days.
     */
    void tick(long now) {
        onTick(now);
        if (closed) {
            return;
        }
        long timeout = service.options().timeout().toNanos();
        if (queuePair.delivered() != deliveredAtTick) {
            deliveredAtTick = queuePair.delivered();
            lastProgress = now;
        } else if (!probeDue && lastProbe <= queuePair.delivered() && now - lastProgress > timeout / 2) {
            probeDue = true;
            wake();
        } else if (now - lastProgress > timeout && queuePair.awaitsFirstMessage()) {
            lastProgress = now;
        } else if (now - lastProgress > timeout) {
            close("the peer has not answered for " + service.options().timeout().toSeconds() + " s", false);
            commands().peerTimedOut();
        }
    }

    @Override
    public final void disconnectIfUnused() {
        execute(() -> {
            if (!closed && queuePair.awaitsFirstMessage()) {
                close("it was never used, and its host has stopped answering", true);
            }
        });
    }

    private void probe() {
        queuePair.probe(messages);
        lastProbe = queuePair.queued();
    }

    /**
     * Queues a probe, so that {@link QueuePair#delivered} catches up with all transfers offered so far if the peer is
     * alive. Unlike the probe of {@link #tick}, which goes first, this one must wait behind those transfers.
     */
    protected final void confirmDelivery() {
        offer(new Transfer() {
            @Override
            protected boolean queueWork(QueuePair queuePair) {
                if (queuePair.sendRoom() == 0 || queuePair.awaitsFirstMessage()) {
                    return false;
                }
                probe();
                return true;
            }

            @Override
            protected void completed() {}
        });
    }

    private void fail(Throwable cause) {
        if (!(cause instanceof IOException)) {
            LOG.error("An RDMA connection hit a bug", cause);
        }
        // A peer that disconnects during a transfer causes errors. Report the disconnect, which is their cause.
        Endpoint.Ending ending =
                cause instanceof RdmaException ? endpoint.ended().getNow(null) : null;
        if (ending == null) {
            close(String.valueOf(cause.getMessage()), false);
        } else {
            close(ending.reason(), ending.orderly());
        }
    }

    public final void close(String reason, boolean orderly) {
        if (closed) {
            return;
        }
        closed = true;
        onClosed(reason, orderly);
        commands().shutDown();
        // Tear down after this turn, which may still be using the queue pair.
        poller.execute(this::tearDown);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void tearDown() {
        CompletableFuture.allOf(
                        CompletableFuture.runAsync(endpoint::close, service.control()),
                        commands().drained())
                .thenRun(() -> poller.execute(this::release));
    }

    private void release() {
        poller.remove(this);
        memory.close();
        service.connections().remove(this);
        released.complete(true);
    }
}
