package io.blocklane.internal.server.pool.io;

import io.blocklane.internal.server.volume.VolumeIo;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * Tells, without a lock, whether a change to some part of a volume may be in flight. While it is, one copy can have it
 * and the other not, so reads of that part lock their blocks. Distant parts share a counter.
 */
final class ChangesInFlight {
    private static final int COUNTERS = 256;
    private static final int REGION_BYTES = 128 * 1024;

    private final AtomicIntegerArray counters = new AtomicIntegerArray(COUNTERS);

    void add(VolumeIo change, int count) {
        for (long region = first(change), end = end(change); region < end; region++) {
            counters.addAndGet((int) (region % COUNTERS), count);
        }
    }

    boolean mayOverlap(VolumeIo read) {
        for (long region = first(read), end = end(read); region < end; region++) {
            if (counters.get((int) (region % COUNTERS)) != 0) {
                return true;
            }
        }
        return false;
    }

    private static long first(VolumeIo io) {
        return io.offset() / REGION_BYTES;
    }

    private static long end(VolumeIo io) {
        return Math.min(first(io) + COUNTERS, (io.offset() + io.length() + REGION_BYTES - 1) / REGION_BYTES);
    }
}
