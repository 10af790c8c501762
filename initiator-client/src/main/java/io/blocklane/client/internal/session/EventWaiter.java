package io.blocklane.client.internal.session;

import java.io.IOException;
import java.nio.channels.SocketChannel;

/** Lets one thread sleep on several connections. Other threads may call only {@link #wake}. */
public interface EventWaiter extends AutoCloseable {
    /** Creates a waiter for sockets, RDMA connections or both. Without RDMA it needs no native library. */
    static EventWaiter open(boolean sockets, boolean rdma) throws IOException {
        return rdma ? new RdmaEventWaiter(sockets) : new SocketEventWaiter();
    }

    /** Watches the socket in every sleep, until the socket is closed. */
    void watch(SocketChannel socket, boolean writing) throws IOException;

    /** Watches the file descriptor during the next sleep only. */
    void watch(int fd, Runnable onReadable);

    /** Makes the next sleep return at once. */
    void stayAwake();

    void sleep(int millis) throws IOException;

    /** Ends the current sleep, or the next one if the thread is not sleeping. */
    void wake();

    @Override
    void close() throws IOException;
}
