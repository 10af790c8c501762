package io.blocklane.internal.server.net;

import java.util.concurrent.CompletableFuture;

/**
 * The storage commands in flight on one {@link Connection}, as the network layer sees them. Only the poller thread
 * calls these methods.
 */
public interface CommandQueue {
    /** Continues the commands whose volume I/O has completed, and returns how many there were. */
    int poll();

    boolean needsPoll();

    /** The connection has stopped because its host no longer answers. The host's other connections may be dead too. */
    void peerTimedOut();

    /** The connection is gone. No further command starts, and no command uses the connection again. */
    void shutDown();

    /** Completes after {@link #shutDown}, once no volume I/O refers to the connection's memory. */
    CompletableFuture<Boolean> drained();
}
