package io.blocklane.client.internal.multipath;

/** A moving average of a path's throughput, which counts only the time in which the path had commands. */
final class ThroughputEstimator {
    /** The fixed cost of a command, expressed as an equivalent number of data bytes. */
    private static final int COMMAND_BYTES = 16 * 1024;

    private static final double DECAY = 0.98;

    // Until it is measured, a path is assumed to move 1 GB/s.
    private double work = COMMAND_BYTES;
    private double nanos = COMMAND_BYTES;

    static int workOf(int bytes) {
        return COMMAND_BYTES + bytes;
    }

    void record(int bytes, long busyNanos) {
        work = work * DECAY + workOf(bytes);
        nanos = nanos * DECAY + busyNanos;
    }

    double nanosFor(long amount) {
        return amount * nanos / work;
    }
}
