package io.blocklane.internal.server.store;

/** Numbers the checkpoints of one run, so that a cached item can tell when the metadata has caught up with it. */
final class CheckpointClock {
    private volatile long next = 1;
    private volatile long durable;

    /** The checkpoint that will hold a change made now. */
    long next() {
        return next;
    }

    boolean isDurable(long checkpoint) {
        return checkpoint <= durable;
    }

    long lastDurable() {
        return durable;
    }

    boolean isWriting() {
        return durable < next - 1;
    }

    /** One checkpoint is written at a time. */
    void begin() {
        next = durable + 2;
    }

    void finish() {
        durable = next - 1;
    }
}
