package io.blocklane.internal.os;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A context of Linux's native asynchronous I/O. Unlike io_uring, it is allowed in containers by default. Completions
 * are read from the ring that the kernel maps into the process, which takes no system call. One thread uses a ring.
 */
final class AioRing implements AutoCloseable {
    // The kernel's struct aio_ring is in no header. Its magic number and its feature bits vouch for this layout.
    private static final int RING_ENTRIES = 4;
    private static final int RING_HEAD = 8;
    private static final int RING_TAIL = 12;
    private static final int RING_MAGIC = 16;
    private static final int RING_INCOMPATIBLE_FEATURES = 24;
    private static final int RING_EVENTS = 32;
    private static final int MAGIC = 0xA10A10A1;
    private static final VarHandle INDEX = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());

    interface Results {
        /** @param result the number of bytes transferred, or a negative error number */
        void accept(int tag, long result);
    }

    private final long context;
    private final ByteBuffer ring;
    private final int entries;
    private final ByteBuffer iocbs;
    private final ByteBuffer pointers;
    private final long pointersAddress;
    private int prepared;

    /** @param depth how many requests may be prepared or in flight at once */
    AioRing(int depth, int eventFd) throws IOException {
        ByteBuffer created = NativeMemory.struct(Long.BYTES);
        if (Libc.CALLS.syscall(AioAbi.IO_SETUP, depth, NativeMemory.addressOf(created), 0, 0) != 0) {
            int errno = Libc.errno();
            throw new IOException("the kernel refuses asynchronous I/O: "
                    + (errno == Errno.EAGAIN ? "the limit fs.aio-max-nr is reached" : Errno.describe(errno)));
        }
        context = created.getLong(0);
        ByteBuffer header = NativeMemory.view(context, RING_EVENTS);
        if (header.getInt(RING_MAGIC) != MAGIC || header.getInt(RING_INCOMPATIBLE_FEATURES) != 0) {
            close();
            throw new IOException("the kernel's ring for asynchronous I/O has an unknown layout");
        }
        entries = header.getInt(RING_ENTRIES);
        ring = NativeMemory.view(context, RING_EVENTS + entries * AioAbi.EVENT_SIZE);
        iocbs = NativeMemory.struct(depth * AioAbi.IOCB_SIZE);
        pointers = NativeMemory.struct(depth * Long.BYTES);
        pointersAddress = NativeMemory.addressOf(pointers);
        for (int i = 0; i < depth; i++) {
            int iocb = i * AioAbi.IOCB_SIZE;
            iocbs.putInt(iocb + AioAbi.IOCB_RW_FLAGS, AioAbi.NOWAIT)
                    .putInt(iocb + AioAbi.IOCB_FLAGS, AioAbi.SIGNAL_EVENTFD)
                    .putInt(iocb + AioAbi.IOCB_EVENTFD, eventFd);
            pointers.putLong(i * Long.BYTES, NativeMemory.addressOf(iocbs) + iocb);
        }
    }

    void prepare(int tag, boolean write, int fd, long position, long address, int length) {
        int iocb = prepared++ * AioAbi.IOCB_SIZE;
        iocbs.putLong(iocb + AioAbi.IOCB_TAG, tag)
                .putShort(iocb + AioAbi.IOCB_OPCODE, write ? AioAbi.WRITE : AioAbi.READ)
                .putInt(iocb + AioAbi.IOCB_FD, fd)
                .putLong(iocb + AioAbi.IOCB_BUFFER, address)
                .putLong(iocb + AioAbi.IOCB_LENGTH, length)
                .putLong(iocb + AioAbi.IOCB_POSITION, position);
    }

    /** Submits the prepared requests. A request that the kernel refuses gets its result at once. */
    void submit(Results refused) {
        int count = prepared;
        prepared = 0;
        for (int done = 0; done < count; ) {
            long accepted = Libc.CALLS.syscall(
                    AioAbi.IO_SUBMIT, context, count - done, pointersAddress + done * (long) Long.BYTES, 0);
            if (accepted > 0) {
                done += (int) accepted;
            } else {
                refused.accept((int) iocbs.getLong(done++ * AioAbi.IOCB_SIZE + AioAbi.IOCB_TAG), -Libc.errno());
            }
        }
    }

    boolean hasResults() {
        return (int) INDEX.getAcquire(ring, RING_TAIL) != ring.getInt(RING_HEAD);
    }

    /** Delivers results that have arrived, up to the limit, and returns how many it delivered. */
    int reap(Results results, int limit) {
        int count = 0;
        int tail = (int) INDEX.getAcquire(ring, RING_TAIL);
        for (int head = ring.getInt(RING_HEAD); head != tail && count < limit; count++) {
            int event = RING_EVENTS + head * AioAbi.EVENT_SIZE;
            int tag = (int) ring.getLong(event + AioAbi.EVENT_TAG);
            long result = ring.getLong(event + AioAbi.EVENT_RESULT);
            head = (head + 1) % entries;
            INDEX.setRelease(ring, RING_HEAD, head);
            results.accept(tag, result);
        }
        return count;
    }

    /** Waits for the requests in flight. */
    @Override
    public void close() {
        Libc.CALLS.syscall(AioAbi.IO_DESTROY, context, 0, 0, 0);
    }
}
