package io.blocklane.internal.verbs;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A reliable-connected queue pair with a completion queue and a protection domain of its own, so that a key given to
 * one peer opens nothing to another. One thread uses it at a time, and only {@link #register} allocates.
 *
 * <p>Work requests collect until {@link #post} hands them to the device as one chain. Those on the send queue are
 * numbered from 1, and {@link #completed} says which buffers are free again.
 */
public interface QueuePair {
    /** {@code memory} is a direct buffer, and stays allocated until the region or the endpoint is closed. */
    MemoryRegion register(ByteBuffer memory, MemoryRegion.Access access) throws RdmaException;

    void receive(int id, MemoryRegion region, int offset, int length);

    /** How many more sends, writes and reads fit. */
    int sendRoom();

    void send(MemoryRegion region, int offset, int length);

    void write(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey);

    void read(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey);

    /** Queues an empty request that only a live peer answers, after which {@link #delivered} covers it. */
    void probe(MemoryRegion region);

    /** The number of the latest send, write or read. */
    long queued();

    /** Every send, write and read up to this number is done. */
    long completed();

    /** Every request up to this number has reached the peer's device. On iWARP, a completion alone does not prove that. */
    long delivered();

    /**
     * True on the accepting side of iWARP until something has arrived. The connecting side has to send first there
     * (RFC 5044, 7.1.2), and a device may hold this side's requests back until it has.
     */
    boolean awaitsFirstMessage();

    /** Posts the receives first, so that a credit never reaches the peer ahead of its buffer. */
    void post() throws RdmaException;

    /**
     * Drains a batch of completions and returns how many there were.
     *
     * @throws RdmaException if a work request failed, which ends the connection
     */
    int poll(Receiver receiver) throws IOException;

    /** Becomes readable at the first completion after {@link #arm}. */
    int eventFd();

    /** Poll once more afterwards: completions that are already there raise no event. */
    void arm() throws RdmaException;

    /** Call when {@link #eventFd} is readable. */
    void consumeEvent();

    /** For the log, once connected: the route as the device has it. It blocks. */
    String describeRoute();

    interface Receiver {
        void onReceive(int id, int length) throws IOException;
    }
}
