package io.blocklane.internal.server.store.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.Libc;
import java.io.IOException;
import java.nio.file.Path;

/** Reads files from the disk itself, bypassing the page cache. */
public final class DiskView {
    /** The blocks of one map page. */
    private static final int BUFFER_BYTES = 512 * 1024;

    /** O_DIRECT needs an aligned buffer. */
    private static final ThreadLocal<BufferSlice> BUFFER =
            ThreadLocal.withInitial(() -> BufferSlice.allocateAligned(BUFFER_BYTES));

    private DiskView() {}

    /** Reads whole blocks, at most one map page's worth. Bytes beyond the end of the file read as zeros. */
    static void read(Path file, long position, int length, BufferSlice into, int at) throws IOException {
        int fd = open(file, Libc.O_DIRECT);
        if (fd < 0 && Libc.errno() == Errno.EINVAL) {
            evict(file);
            fd = open(file, 0);
        }
        if (fd < 0) {
            throw failure(file);
        }
        try {
            BufferSlice buffer = BUFFER.get();
            long got;
            do {
                got = Libc.CALLS.pread(fd, buffer.address(0, length), length, position);
            } while (got < 0 && Libc.errno() == Errno.EINTR);
            if (got < 0) {
                throw failure(file);
            }
            into.put(at, buffer, 0, (int) got);
            into.zero(at + (int) got, length - (int) got);
        } finally {
            Libc.CALLS.close(fd);
        }
    }

    /** Whether the file system has O_DIRECT. One that lacks it, such as an older tmpfs, refuses the open. */
    public static boolean readsDirectly(Path file) {
        int fd = open(file, Libc.O_DIRECT);
        return fd >= 0 && Libc.CALLS.close(fd) == 0;
    }

    /**
     * Drops all of a file's clean pages from the cache. Given a range, the kernel would keep large folios that cross
     * it.
     */
    public static void evict(Path file) {
        int fd = open(file, 0);
        if (fd >= 0) {
            Libc.CALLS.posix_fadvise(fd, 0, 0, Libc.FADV_DONTNEED);
            Libc.CALLS.close(fd);
        }
    }

    private static int open(Path file, int flags) {
        return Libc.CALLS.open((file + "\0").getBytes(UTF_8), Libc.O_RDONLY | Libc.O_CLOEXEC | flags, 0);
    }

    private static IOException failure(Path file) {
        return new IOException("cannot read " + file + ": " + Errno.describe(Libc.errno()));
    }
}
