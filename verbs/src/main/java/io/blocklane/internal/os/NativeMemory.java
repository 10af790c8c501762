package io.blocklane.internal.os;

import com.kenai.jffi.MemoryIO;
import com.kenai.jffi.PageManager;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Zeroed, page-aligned memory that is freed by {@link #close}, not by the garbage collector. */
public final class NativeMemory implements AutoCloseable {
    private static final long MAP_FAILED = -1;
    private static final PageManager PAGES = PageManager.getInstance();

    private final long address;
    private final int pages;
    private final ByteBuffer bytes;
    private boolean closed;

    public NativeMemory(int size) throws IOException {
        pages = Math.toIntExact((size + PAGES.pageSize() - 1) / PAGES.pageSize());
        address = PAGES.allocatePages(pages, PageManager.PROT_READ | PageManager.PROT_WRITE);
        if (address == MAP_FAILED || address == 0) {
            throw new IOException("cannot allocate " + size + " bytes: the machine is out of memory");
        }
        bytes = MemoryIO.getInstance().newDirectByteBuffer(address, size);
    }

    /** Allocates a small garbage-collected buffer in native byte order, for a C struct. */
    public static ByteBuffer struct(int size) {
        return ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
    }

    /** A view, in the machine's byte order, of memory that a C library owns. */
    public static ByteBuffer view(long address, int size) {
        return MemoryIO.getInstance().newDirectByteBuffer(address, size).order(ByteOrder.nativeOrder());
    }

    /** The caller keeps {@code direct} reachable for as long as it uses the address. */
    public static long addressOf(ByteBuffer direct) {
        return MemoryIO.getInstance().getDirectBufferAddress(direct);
    }

    /**
     * Returns the memory as a big-endian buffer, like the wire formats. Accessing it after {@link #close} crashes the
     * process.
     */
    public ByteBuffer bytes() {
        return bytes;
    }

    /** Asks for huge pages, which make random access to much memory faster. The kernel may decline. */
    public void preferHugePages() {
        Libc.CALLS.madvise(address, pages * PAGES.pageSize(), Libc.MADV_HUGEPAGE);
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            PAGES.freePages(address, pages);
        }
    }
}
