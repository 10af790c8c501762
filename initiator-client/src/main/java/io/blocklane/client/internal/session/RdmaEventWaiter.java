package io.blocklane.client.internal.session;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.EventFd;
import io.blocklane.internal.os.PollSet;
import java.io.IOException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Sleeps on RDMA completion channels. Java does not expose a socket's file descriptor, so if there are sockets too, a
 * second thread waits on them and wakes the sleeping thread.
 */
final class RdmaEventWaiter implements EventWaiter {
    private final PollSet descriptors = new PollSet();
    private final List<Runnable> actions = new ArrayList<>();
    private final EventFd wakeUp = new EventFd();
    private final Runnable clearWakeUp = wakeUp::clear;
    private final Semaphore watchRequests = new Semaphore(0);
    private final AtomicBoolean watching = new AtomicBoolean();
    private final @Nullable SocketEventWaiter sockets;
    private boolean awake;

    RdmaEventWaiter(boolean withSockets) throws IOException {
        sockets = withSockets ? new SocketEventWaiter() : null;
        if (withSockets) {
            Daemons.start("blocklane-sockets", this::watchSockets);
        }
    }

    private void watchSockets() {
        try {
            while (true) {
                watchRequests.acquireUninterruptibly();
                requireNonNull(sockets).sleep(0);
                watching.set(false);
                wakeUp.signal();
            }
        } catch (IOException | ClosedSelectorException e) {
            wakeUp.signal();
        }
    }

    @Override
    public void watch(SocketChannel socket, boolean writing) throws IOException {
        if (requireNonNull(sockets).changeInterest(socket, writing)) {
            sockets.wake();
        }
    }

    @Override
    public void watch(int fd, Runnable onReadable) {
        descriptors.add(fd);
        actions.add(onReadable);
    }

    @Override
    public void stayAwake() {
        awake = true;
    }

    @Override
    public void sleep(int millis) {
        if (!awake) {
            if (sockets != null && !watching.getAndSet(true)) {
                watchRequests.release();
            }
            watch(wakeUp.fd(), clearWakeUp);
            descriptors.await(millis);
            for (int i = 0; i < actions.size(); i++) {
                if (descriptors.isReady(i)) {
                    actions.get(i).run();
                }
            }
        }
        awake = false;
        descriptors.clear();
        actions.clear();
    }

    @Override
    public void wake() {
        wakeUp.signal();
    }

    @Override
    public void close() throws IOException {
        wakeUp.close();
        if (sockets != null) {
            sockets.close();
            watchRequests.release();
        }
    }
}
