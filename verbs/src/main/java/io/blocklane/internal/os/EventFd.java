package io.blocklane.internal.os;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Wakes a thread that sleeps in a {@link PollSet}. Safe to signal from any thread, even after it is closed. */
public final class EventFd implements AutoCloseable {
    private static final int ONE = 0;
    private static final int SINK = Long.BYTES;

    private final ByteBuffer words = NativeMemory.struct(2 * Long.BYTES).putLong(ONE, 1);
    private final long address = NativeMemory.addressOf(words);
    private final int fd;
    private boolean closed;

    public EventFd() throws IOException {
        fd = Libc.CALLS.eventfd(0, Libc.O_CLOEXEC | Libc.O_NONBLOCK);
        if (fd < 0) {
            throw new IOException("cannot create an eventfd: " + Errno.describe(Libc.errno()));
        }
    }

    public int fd() {
        return fd;
    }

    // Synchronized with close, or a late signal could write to a file that has reused the descriptor.
    public synchronized void signal() {
        if (!closed) {
            Libc.CALLS.write(fd, address + ONE, Long.BYTES);
        }
    }

    public void clear() {
        Libc.CALLS.read(fd, address + SINK, Long.BYTES);
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Libc.CALLS.close(fd);
        }
    }
}
