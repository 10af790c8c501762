package io.blocklane.client.internal;

import io.blocklane.internal.os.EventFd;
import io.blocklane.internal.os.PollSet;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.stream.Stream;

/** The initiator's end of an RDMA connection: message buffers, the memory opened to the target, and sleeping. */
public final class RdmaLink {
    public final QueuePair queuePair;
    /** Receive buffers, then send buffers, all of one size. */
    public final ByteBuffer messages;

    private final Endpoint endpoint;
    private final int receives;
    private final int messageBytes;
    private final MemoryRegion messageRegion;
    /** Apart, so that memory only ever written from is not open to the target's writes. */
    private final IdentityHashMap<ByteBuffer, MemoryRegion> readable = new IdentityHashMap<>();

    private final IdentityHashMap<ByteBuffer, MemoryRegion> writable = new IdentityHashMap<>();
    private final PollSet descriptors = new PollSet();
    private final EventFd wakeUp;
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
            wakeUp = new EventFd();
        } catch (IOException e) {
            endpoint.close();
            throw e;
        }
        descriptors.add(queuePair.eventFd());
        descriptors.add(wakeUp.fd());
        var unused = endpoint.ended().thenRun(wakeUp::signal);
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

    /** Opens a command's memory to the target, until {@link #forget}. */
    public MemoryRegion expose(Command command) throws RdmaException {
        boolean in = command.direction == Direction.IN;
        MemoryRegion region = (in ? writable : readable).get(command.memory);
        if (region == null) {
            region = queuePair.register(
                    command.memory, in ? MemoryRegion.Access.REMOTE_WRITE : MemoryRegion.Access.REMOTE_READ);
            (in ? writable : readable).put(command.memory, region);
        }
        return region;
    }

    public void forget(ByteBuffer memory) {
        Stream.of(readable.remove(memory), writable.remove(memory))
                .filter(Objects::nonNull)
                .forEach(MemoryRegion::close);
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

    /** Returns at once after arming, so that the caller polls once more before it really sleeps. */
    public void await(int millis) throws RdmaException {
        if (!armed) {
            queuePair.arm();
            armed = true;
            return;
        }
        descriptors.await(millis);
        if (descriptors.isReady(0)) {
            queuePair.consumeEvent();
            armed = false;
        }
        if (descriptors.isReady(1)) {
            wakeUp.clear();
        }
    }

    public void wake() {
        wakeUp.signal();
    }

    public void close() {
        endpoint.close();
        wakeUp.close();
    }
}
