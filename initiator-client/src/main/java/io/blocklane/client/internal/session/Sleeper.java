package io.blocklane.client.internal.session;

import java.io.IOException;
import java.nio.channels.SocketChannel;

/** Lets one thread sleep on several connections. Only {@link #wake} is for other threads. */
public interface Sleeper extends AutoCloseable {
    /** Without RDMA it needs no native library. */
    static Sleeper open(boolean sockets, boolean rdma) throws IOException {
        return rdma ? new RdmaSleeper(sockets) : new SocketSleeper();
    }

    /** Until the socket is closed. */
    void watch(SocketChannel socket, boolean writing) throws IOException;

    /** For the next sleep only. */
    void watch(int fd, Runnable onReadable);

    /** Has the next sleep return at once. */
    void stayAwake();

    void sleep(int millis) throws IOException;

    /** Ends this sleep, or else the next. */
    void wake();

    @Override
    void close() throws IOException;
}
