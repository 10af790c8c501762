package io.blocklane.internal.os;

import com.kenai.jffi.PageManager;
import java.nio.ByteBuffer;

/**
 * Reads from the page cache, and never from the disk. RWF_NOWAIT alone is not enough: on a miss, newer kernels reclaim
 * memory and start the disk request in the caller's thread. For a while after each miss, the reader therefore checks
 * with cachestat(2) first. Only one thread may use a reader.
 */
public final class CachedReader {
    /**
     * The system call number, which is the same on every architecture. cachestat came with Linux 6.5, so older headers
     * lack the number and the structs.
     */
    private static final long CACHESTAT = 451;

    private static final int RANGE_OFFSET = 0;
    private static final int RANGE_LENGTH = 8;
    private static final int RANGE_SIZE = 16;
    private static final int CACHED_PAGES = 0;
    private static final int COUNTS_SIZE = 40;

    private static final int VECTOR = 0;
    private static final int RANGE = VECTOR + Libc.IOVEC_SIZE;
    private static final int COUNTS = RANGE + RANGE_SIZE;
    private static final long PAGE_BYTES = PageManager.getInstance().pageSize();

    /** After this many hits in a row, calling cachestat costs more than an occasional miss. */
    private static final int HITS_TO_TRUST = 1024;

    private final ByteBuffer structs = NativeMemory.struct(COUNTS + COUNTS_SIZE);
    private final long address = NativeMemory.addressOf(structs);
    private boolean canAsk = true;
    private int hitsInARow;

    /** Returns false on a cache miss, an error or a short read. Do not use this on tmpfs, which rejects RWF_NOWAIT. */
    public boolean tryRead(int fd, long position, long into, int length) {
        boolean hit = (hitsInARow == HITS_TO_TRUST || !isKnownToMiss(fd, position, length))
                && read(fd, position, into, length);
        hitsInARow = hit ? Math.min(hitsInARow + 1, HITS_TO_TRUST) : 0;
        return hit;
    }

    private boolean read(int fd, long position, long into, int length) {
        structs.putLong(VECTOR + Libc.IOVEC_BASE, into).putLong(VECTOR + Libc.IOVEC_LENGTH, length);
        return Libc.CALLS.preadv2(fd, address + VECTOR, 1, position, Libc.RWF_NOWAIT) == length;
    }

    private boolean isKnownToMiss(int fd, long position, int length) {
        structs.putLong(RANGE + RANGE_OFFSET, position).putLong(RANGE + RANGE_LENGTH, length);
        canAsk = canAsk && Libc.CALLS.syscall(CACHESTAT, fd, address + RANGE, address + COUNTS, 0) == 0;
        return canAsk && structs.getLong(COUNTS + CACHED_PAGES) * PAGE_BYTES < length;
    }

    boolean canAsk() {
        return canAsk;
    }
}
