package io.blocklane.internal.verbs;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A reliable-connected queue pair. It has its own completion queue and protection domain, so a key given to one peer is
 * of no use to another. One thread uses a queue pair at a time, and only {@link #register} allocates.
 *
 * <p>Work requests accumulate until {@link #post} hands them to the device as one chain. Requests on the send queue are
 * numbered from 1, and {@link #completed} tells which of their buffers are free again.
 */
public interface QueuePair {
    /** {@code memory} is a direct buffer, and stays allocated until the region or the endpoint is closed. */
    MemoryRegion register(ByteBuffer memory, MemoryRegion.Access access) throws RdmaException;

    void receive(int id, MemoryRegion region, int offset, int length);

    /** Returns how many more sends, writes and reads fit in the send queue. */
    int sendRoom();

    void send(MemoryRegion region, int offset, int length);

    /**
     * Like {@link #send}, and also has the peer's device invalidate one of its keys, which saves the peer a work
     * request. A device that cannot do that makes a plain send, which the peer can tell from its completion.
     */
    default void sendAndInvalidate(MemoryRegion region, int offset, int length, int remoteKey) {
        send(region, offset, length);
    }

    void write(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey);

    void read(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey);

    /** Queues a zero-length request that only a live peer answers. {@link #delivered} includes it once answered. */
    void probe(MemoryRegion region);

    /** The number of the latest send, write or read. */
    long queued();

    /** Every send, write and read up to this number is done. */
    long completed();

    /**
     * Every request up to this number has reached the peer's device. On iWARP, a completion alone does not prove that.
     */
    long delivered();

    /**
     * True on the accepting side of iWARP until the first message has arrived. On iWARP the connecting side must send
     * first (RFC 5044, 7.1.2), and a device may hold back this side's requests until then.
     */
    boolean awaitsFirstMessage();

    /**
     * Posts the accumulated requests. Receives go first, so that a credit never reaches the peer before its buffer is
     * posted.
     */
    void post() throws RdmaException;

    /**
     * Drains a batch of completions and returns how many there were.
     *
     * @throws RdmaException if a work request failed, which ends the connection
     */
    int poll(Receiver receiver) throws IOException;

    /** Returns a file descriptor that becomes readable at the first completion after {@link #arm}. */
    int eventFd();

    /**
     * Requests an event for the next completion. Poll once more afterwards, because completions that are already queued
     * raise no event.
     */
    void arm() throws RdmaException;

    /** Call when {@link #eventFd} is readable. */
    void consumeEvent();

    /** Describes the connected route as the device reports it, for the log. This call blocks. */
    String describeRoute();

    interface Receiver {
        void onReceive(int id, int length) throws IOException;
    }
}
