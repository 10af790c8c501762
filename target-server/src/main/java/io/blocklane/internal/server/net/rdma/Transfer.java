package io.blocklane.internal.server.net.rdma;

import io.blocklane.internal.verbs.QueuePair;
import java.io.IOException;

/** Work for a send queue. It is queued bit by bit as there is room, in the order in which it was offered. */
public abstract class Transfer {
    long lastRequest;

    /** Queues what fits, and returns whether that was all. */
    protected abstract boolean queueWork(QueuePair queuePair) throws IOException;

    /** The device is done with all of it. */
    protected abstract void completed() throws IOException;
}
