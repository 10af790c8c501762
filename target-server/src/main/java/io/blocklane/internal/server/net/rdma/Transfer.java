package io.blocklane.internal.server.net.rdma;

import io.blocklane.internal.verbs.QueuePair;
import java.io.IOException;

/**
 * A sequence of work requests for a send queue. Transfers are queued in the order in which they were offered, and a
 * transfer is queued in parts if the send queue is short of room.
 */
public abstract class Transfer {
    long lastRequest;

    /** Queues as many work requests as fit, and returns whether the whole transfer is now queued. */
    protected abstract boolean queueWork(QueuePair queuePair) throws IOException;

    /** Called once the device has completed all of the transfer's work requests. */
    protected abstract void completed() throws IOException;
}
