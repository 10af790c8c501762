package io.blocklane.internal.server.store.metadata;

import io.blocklane.internal.server.common.Invariant;

/** Numbers the checkpoints since the store was opened, so that a cached item can tell when its changes are durable. */
public final class CheckpointClock {
    private volatile long next = 1;
    private volatile long durable;

    /** The checkpoint that will hold a change made now. */
    public long next() {
        return next;
    }

    public boolean isDurable(long checkpoint) {
        return checkpoint <= durable;
    }

    public long lastDurable() {
        return durable;
    }

    public boolean isWriting() {
        return durable < next - 1;
    }

    /** Notes that checkpoint {@link #next} is now being written. The previous checkpoint must have finished. */
    public void begin() {
        Invariant.check(!isWriting(), "one checkpoint is written at a time");
        long begun = next;
        next = begun + 1;
    }

    public void finish() {
        durable = next - 1;
    }
}
