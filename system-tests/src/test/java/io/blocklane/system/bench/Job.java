package io.blocklane.system.bench;

import java.util.List;

/**
 * A load, in fio's terms.
 *
 * @param rw {@code read}, {@code write}, or either with {@code rand} in front
 */
record Job(String rw, int kib, int depth) {
    static final Job LARGE_READ = new Job("read", 128, 8);
    static final List<Job> STANDARD = List.of(
            new Job("randread", 4, 1),
            new Job("randread", 4, 32),
            new Job("randwrite", 4, 32),
            LARGE_READ,
            new Job("write", 128, 8));

    boolean writes() {
        return rw.endsWith("write");
    }

    boolean isRandom() {
        return rw.startsWith("rand");
    }

    String options() {
        return "--rw=%s --bs=%dk --iodepth=%d".formatted(rw, kib, depth);
    }

    @Override
    public String toString() {
        return "%dK %s, depth %d".formatted(kib, writes() ? "write" : "read", depth);
    }
}
