package io.blocklane.internal.cli.bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Writes data that can be verified, and verifies it. Each sector holds its offset, the stamp of its write, and
 * pseudorandom data derived from both, so any later run can detect a corrupt or misplaced sector. The run that wrote a
 * sector also knows which stamp to expect, and so detects stale data.
 */
final class Verifier {
    static final int MAX_UNITS = 1 << 26;
    private static final int SECTOR = 512;
    private static final int STAMP = Long.BYTES;
    private static final int NOISE = 2 * Long.BYTES;
    private static final int PAGE_UNITS = 256;
    private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;

    static final class Mismatch extends IOException {
        Mismatch(long offset, String how) {
            super("verify failed at offset " + offset + ": " + how);
        }
    }

    private final long start;
    private final int unit;
    private final boolean writing;
    private final long run = new SplittableRandom().nextLong() << Integer.SIZE;
    /** For each unit, the number of its last write, or 0. */
    private final int[] @Nullable [] pages;

    private int lastWrite;
    private long checkedBytes;

    Verifier(Plan.Assignment work) {
        start = work.start();
        unit = work.job().unit();
        writing = work.job().changesData();
        pages = new int[writing ? (int) (work.length() / unit / PAGE_UNITS) + 1 : 0][];
    }

    /** Fills a write's buffer. No other request may be in flight in the range until the write has completed. */
    void fill(long offset, ByteBuffer data) {
        lastWrite = lastWrite % Integer.MAX_VALUE + 1;
        for (int at = 0; at < data.limit(); at += SECTOR) {
            long stamp = run | lastWrite;
            data.putLong(at, offset + at).putLong(at + STAMP, stamp);
            long seed = mix(mix(stamp) + offset + at);
            for (int word = NOISE; word < SECTOR; word += Long.BYTES) {
                data.putLong(at + word, mix(seed + word));
            }
        }
        for (long index = (offset - start) / unit; index < (offset + data.limit() - start) / unit; index++) {
            int page = (int) (index / PAGE_UNITS);
            if (pages[page] == null) {
                pages[page] = new int[PAGE_UNITS];
            }
            pages[page][(int) (index % PAGE_UNITS)] = lastWrite;
        }
    }

    boolean isWritten(long offset) {
        return writeAt(offset) != 0;
    }

    private int writeAt(long offset) {
        long index = (offset - start) / unit;
        int[] page = writing ? pages[(int) (index / PAGE_UNITS)] : null;
        return page == null ? 0 : page[(int) (index % PAGE_UNITS)];
    }

    /** Verifies data that was read. A job that writes checks only the sectors that it has written. */
    void check(long offset, ByteBuffer data) throws Mismatch {
        for (int at = 0; at < data.limit(); at += SECTOR) {
            int write = writeAt(offset + at);
            if (writing && write == 0) {
                continue;
            }
            long place = data.getLong(at);
            long stamp = data.getLong(at + STAMP);
            long seed = mix(mix(stamp) + place);
            for (int word = NOISE; word < SECTOR; word += Long.BYTES) {
                if (data.getLong(at + word) != mix(seed + word)) {
                    throw new Mismatch(
                            offset + at,
                            writing
                                    ? "the sector is not what was written"
                                    : "the sector is damaged, or no job with verify wrote it");
                }
            }
            if (place != offset + at) {
                throw new Mismatch(offset + at, "the sector belongs at offset " + place);
            }
            if (writing && stamp != (run | write)) {
                throw new Mismatch(offset + at, "the sector is from another write than the last one");
            }
            checkedBytes += SECTOR;
        }
    }

    long checkedBytes() {
        return checkedBytes;
    }

    private static long mix(long value) {
        long mixed = (value ^ value >>> Integer.SIZE) * MULTIPLIER;
        return (mixed ^ mixed >>> Integer.SIZE) * MULTIPLIER ^ mixed >>> Short.SIZE;
    }
}
