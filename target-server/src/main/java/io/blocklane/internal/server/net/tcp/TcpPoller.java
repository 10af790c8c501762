package io.blocklane.internal.server.net.tcp;

import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.os.SplicePipe;
import io.blocklane.internal.server.export.LaneScheduler;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.IoEvent;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandle;
import io.netty.channel.epoll.EpollIoOps;
import io.netty.channel.unix.FileDescriptor;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The resources that the connections of one poller thread share. The thread itself is a Netty event loop. */
public final class TcpPoller {

    private final EventExecutor thread;
    private final LaneScheduler laneScheduler;
    private final Set<TcpConnection> connections = ConcurrentHashMap.newKeySet();
    private final ByteBuf input =
            Unpooled.unreleasableBuffer(Unpooled.wrappedBuffer(ByteBuffer.allocateDirect(SocketReader.SHARED_BYTES)));

    private final SplicePipe pipe = new SplicePipe();
    private final GatherBuffers gatherBuffers = new GatherBuffers();
    private final DiskQueue disk;
    private final AtomicInteger load = new AtomicInteger();
    private boolean diskPollScheduled;
    private final Runnable continueDisk = this::continueDisk;

    TcpPoller(IoEventLoop thread) throws IOException {
        this.thread = thread;
        laneScheduler = new LaneScheduler(this::inNextTurn);
        Runnable submit = this::submitToDisk;
        disk = new DiskQueue(() -> thread.execute(submit));
        thread.execute(disk::bind);
        // The event is edge-triggered, so that it need not be cleared with a system call.
        thread.register(new DiskEvents())
                .syncUninterruptibly()
                .getNow()
                .submit(EpollIoOps.EPOLLIN.with(EpollIoOps.EPOLLET));
        var unused =
                thread.scheduleWithFixedDelay(() -> connections.forEach(TcpConnection::tick), 1, 1, TimeUnit.SECONDS);
    }

    /**
     * Runs {@code action} after the thread has next polled its sockets. Netty would run a plain task before that poll,
     * so the action is scheduled with no delay instead.
     */
    void inNextTurn(Runnable action) {
        var unused = thread.schedule(action, 0, TimeUnit.NANOSECONDS);
    }

    private void continueDisk() {
        diskPollScheduled = false;
        pollDisk();
    }

    private void submitToDisk() {
        disk.submit();
    }

    private void pollDisk() {
        disk.poll();
        if (disk.hasFinished() && !diskPollScheduled) {
            diskPollScheduled = true;
            inNextTurn(continueDisk);
        }
    }

    /** Wakes the event loop when a disk transfer has finished. */
    private final class DiskEvents implements EpollIoHandle {
        private final FileDescriptor descriptor = new FileDescriptor(disk.eventFd());

        @Override
        public FileDescriptor fd() {
            return descriptor;
        }

        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            pollDisk();
        }

        @Override
        public void close() {
            // The descriptor belongs to the disk queue.
        }
    }

    /** How many of the connections that were given to this poller may move data. */
    AtomicInteger load() {
        return load;
    }

    GatherBuffers gatherBuffers() {
        return gatherBuffers;
    }

    SplicePipe pipe() {
        return pipe;
    }

    /** Call this only after the poller thread has ended. */
    void close() {
        disk.close();
        pipe.close();
    }

    LaneScheduler laneScheduler() {
        return laneScheduler;
    }

    Set<TcpConnection> connections() {
        return connections;
    }

    /** One receive buffer serves all connections, because each consumes its input before the next one reads. */
    ByteBuf input() {
        return input;
    }

    /**
     * Disconnects every connection, and completes once all are released. The connections are listed on the poller
     * thread, so that one that has just been accepted is included.
     */
    CompletableFuture<?> disconnectAll() {
        return CompletableFuture.supplyAsync(() -> List.copyOf(connections), thread)
                .thenCompose(all -> {
                    all.forEach(connection -> connection.disconnect("the server is stopping"));
                    return CompletableFuture.allOf(
                            all.stream().map(TcpConnection::released).toArray(CompletableFuture<?>[]::new));
                });
    }
}
