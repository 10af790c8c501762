package io.blocklane.client.internal.multipath;

/** How fast a path has lately worked off its commands, counting only the time in which it had some. */
final class Throughput {
    /** What a command costs besides its data, as so many bytes. */
    private static final int COMMAND_BYTES = 16 * 1024;

    private static final double DECAY = 0.98;

    // Until it is measured, a path is taken to do 1 GB/s.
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
