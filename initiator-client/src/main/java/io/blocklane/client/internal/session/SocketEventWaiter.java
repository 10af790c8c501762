package io.blocklane.client.internal.session;

import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;

final class SocketEventWaiter implements EventWaiter {
    private final Selector selector = Selector.open();

    SocketEventWaiter() throws IOException {}

    @Override
    public void watch(SocketChannel socket, boolean writing) throws IOException {
        changeInterest(socket, writing);
    }

    /** Sets the events to watch the socket for, and returns whether they changed. */
    boolean changeInterest(SocketChannel socket, boolean writing) throws IOException {
        int interest = writing ? SelectionKey.OP_READ | SelectionKey.OP_WRITE : SelectionKey.OP_READ;
        SelectionKey key = socket.keyFor(selector);
        boolean changed = key == null || key.interestOps() != interest;
        if (changed) {
            socket.register(selector, interest);
        }
        return changed;
    }

    @Override
    public void watch(int fd, Runnable onReadable) {
        throw new IllegalStateException("a selector takes sockets only");
    }

    @Override
    public void stayAwake() {
        wake();
    }

    @Override
    public void sleep(int millis) throws IOException {
        selector.select(ready -> {}, millis);
    }

    @Override
    public void wake() {
        selector.wakeup();
    }

    @Override
    public void close() throws IOException {
        selector.close();
    }
}
