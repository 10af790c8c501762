package io.blocklane.internal.server.nvme.controller;

import java.util.concurrent.CompletableFuture;

/**
 * Keeps a host's writes in order across the loss of a queue. The host sends the lost commands again on another queue,
 * perhaps of another controller, and then goes on to newer data. So none of the host's queues starts a command until
 * the volumes have finished with the commands of its closed queues. This class is thread-safe.
 */
final class WriteFence {
    private volatile CompletableFuture<?> earlierWrites = CompletableFuture.completedFuture(true);

    synchronized void raiseUntil(CompletableFuture<?> drained) {
        earlierWrites = CompletableFuture.allOf(earlierWrites, drained);
    }

    CompletableFuture<?> earlierWrites() {
        return earlierWrites;
    }
}
