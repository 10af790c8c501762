package io.blocklane.client.internal.rdma;

import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The initiator's end of an RDMA connection: its message buffers, and the memory registered for the target. */
public final class RdmaLink {
    public final QueuePair queuePair;

    /** Receive buffers, then send buffers. */
    public final ByteBuffer messages;

    private final Endpoint endpoint;
    private final int receives;
    private final int receiveBytes;
    private final int sendBytes;
    private final MemoryRegion messageRegion;

    /**
     * Readable and writable memory are registered separately, so that the target cannot write to a buffer that is only
     * ever the source of writes.
     */
    private final ExposedMemory readable;

    private final ExposedMemory writable;
    private final Runnable onEvent = this::consumeEvent;
    private volatile @Nullable EventWaiter watcher;
    private boolean armed;

    /** Takes ownership of the endpoint, and closes it if the setup fails. */
    public RdmaLink(Endpoint endpoint, int receives, int receiveBytes, int sends, int sendBytes) throws IOException {
        this.endpoint = endpoint;
        this.receives = receives;
        this.receiveBytes = receiveBytes;
        this.sendBytes = sendBytes;
        messages = ByteBuffer.allocateDirect(receives * receiveBytes + sends * sendBytes);
        try {
            // The send queue is doubled for sends that were answered but whose completions are not yet polled.
            queuePair = endpoint.createQueuePair(2 * sends, receives);
            messageRegion = queuePair.register(messages, MemoryRegion.Access.LOCAL);
            for (int i = 0; i < receives; i++) {
                repost(i);
            }
            queuePair.post();
        } catch (IOException e) {
            endpoint.close();
            throw e;
        }
        readable = new ExposedMemory(queuePair, MemoryRegion.Access.REMOTE_READ);
        writable = new ExposedMemory(queuePair, MemoryRegion.Access.REMOTE_WRITE);
        var unused = endpoint.ended().thenRun(() -> Optional.ofNullable(watcher).ifPresent(EventWaiter::wake));
    }

    public byte[] connect(byte[] privateData, Duration timeout) throws RdmaException {
        return endpoint.connect(privateData, timeout);
    }

    public int receiveOffset(int index) {
        return index * receiveBytes;
    }

    public int sendOffset(int index) {
        return receiveOffset(receives) + index * sendBytes;
    }

    public void repost(int index) {
        queuePair.receive(index, messageRegion, receiveOffset(index), receiveBytes);
    }

    public void send(int index, int length) {
        queuePair.send(messageRegion, sendOffset(index), length);
    }

    /**
     * Gives the payload a remote address and key, which are valid until {@link #finish}. Returns false if the bounce
     * buffer has no room now.
     */
    public boolean expose(Payload payload) throws RdmaException {
        return (payload.direction == Direction.IN ? writable : readable).expose(payload);
    }

    public void finish(Payload payload) {
        (payload.direction == Direction.IN ? writable : readable).finish(payload);
    }

    public void forgetRetiredMemory() {
        readable.forgetRetired();
        writable.forgetRetired();
    }

    public int poll(QueuePair.Receiver receiver) throws IOException {
        // Check for a disconnect before polling, so that messages that arrived before it are still delivered.
        Endpoint.Ending ending = endpoint.ended().getNow(null);
        queuePair.post();
        int count = queuePair.poll(receiver);
        if (count == 0 && ending != null) {
            throw new IOException(ending.reason());
        }
        queuePair.post();
        return count;
    }

    public void watch(EventWaiter waiter) throws RdmaException {
        watcher = waiter;
        // What arrived before the queue was armed raises no event, so the caller has to poll once more.
        if (!armed || endpoint.ended().isDone()) {
            queuePair.arm();
            armed = true;
            waiter.stayAwake();
        }
        waiter.watch(queuePair.eventFd(), onEvent);
    }

    private void consumeEvent() {
        queuePair.consumeEvent();
        armed = false;
    }

    public void close() {
        endpoint.close();
    }
}
