package io.blocklane.client.internal.rdma;

import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.Sleeper;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The initiator's end of an RDMA connection: message buffers, and the memory that is opened to the target. */
public final class RdmaLink {
    public final QueuePair queuePair;

    /** Receive buffers, then send buffers, all of one size. */
    public final ByteBuffer messages;

    private final Endpoint endpoint;
    private final int receives;
    private final int messageBytes;
    private final MemoryRegion messageRegion;

    /** Apart, so that memory only ever written from is not open to the target's writes. */
    private final ExposedMemory readable;

    private final ExposedMemory writable;
    private final Runnable onEvent = this::consumeEvent;
    private volatile @Nullable Sleeper watcher;
    private boolean armed;

    /** Takes over the endpoint, even if it fails. */
    public RdmaLink(Endpoint endpoint, int receives, int sends, int messageBytes) throws IOException {
        this.endpoint = endpoint;
        this.receives = receives;
        this.messageBytes = messageBytes;
        messages = ByteBuffer.allocateDirect((receives + sends) * messageBytes);
        try {
            // Room for sends that were answered but whose completions are not yet polled.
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
        var unused = endpoint.ended().thenRun(() -> Optional.ofNullable(watcher).ifPresent(Sleeper::wake));
    }

    public byte[] connect(byte[] privateData, Duration timeout) throws RdmaException {
        return endpoint.connect(privateData, timeout);
    }

    public int receiveOffset(int index) {
        return index * messageBytes;
    }

    public int sendOffset(int index) {
        return receiveOffset(receives + index);
    }

    public void repost(int index) {
        queuePair.receive(index, messageRegion, receiveOffset(index), messageBytes);
    }

    public void send(int index, int length) {
        queuePair.send(messageRegion, sendOffset(index), length);
    }

    /** Gives the command a remote address and key, until {@link #finish}. False if there is no room now. */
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
        // Read first: what arrived before the end still counts.
        Endpoint.Ending ending = endpoint.ended().getNow(null);
        queuePair.post();
        int count = queuePair.poll(receiver);
        if (count == 0 && ending != null) {
            throw new IOException(ending.reason());
        }
        queuePair.post();
        return count;
    }

    public void watch(Sleeper sleeper) throws RdmaException {
        watcher = sleeper;
        // What arrived before the queue was armed raises no event, so the caller has to poll once more.
        if (!armed || endpoint.ended().isDone()) {
            queuePair.arm();
            armed = true;
            sleeper.stayAwake();
        }
        sleeper.watch(queuePair.eventFd(), onEvent);
    }

    private void consumeEvent() {
        queuePair.consumeEvent();
        armed = false;
    }

    public void close() {
        endpoint.close();
    }
}
