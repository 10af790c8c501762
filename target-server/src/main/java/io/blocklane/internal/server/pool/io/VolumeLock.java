package io.blocklane.internal.server.pool.io;

import java.util.concurrent.CompletableFuture;

/** A lock on part or all of a volume, for a thread that waits for it. Changes to that part wait until it is closed. */
public final class VolumeLock extends RangeLocks.Holder implements AutoCloseable {
    private final RangeLocks locks;
    private final CompletableFuture<Boolean> held = new CompletableFuture<>();

    VolumeLock(RangeLocks locks) {
        this.locks = locks;
    }

    /** Completes once the earlier changes have ended on every copy. A hung drive delays that only until it is given up. */
    public CompletableFuture<Boolean> held() {
        return held;
    }

    @Override
    void granted() {
        held.complete(true);
    }

    @Override
    public void close() {
        locks.release(this);
    }
}
