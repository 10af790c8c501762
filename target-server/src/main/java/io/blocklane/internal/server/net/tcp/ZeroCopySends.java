package io.blocklane.internal.server.net.tcp;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.os.BufferSlice;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/**
 * The buffers of zero-copy sends that the kernel may still be reading, oldest first. A buffer goes back to the pool
 * only when both of these hold:
 *
 * <ul>
 *   <li>The host has shown, in its storage protocol, that it has read past the data. TCP's acknowledgement is not
 *       enough, because on a single machine it comes before the host has read the data.
 *   <li>TCP has acknowledged the data, whatever the host claims.
 * </ul>
 */
public final class ZeroCopySends {
    private static final int CAPACITY = 64;

    private static final class Send {
        int offset;
        int bytes;
        int token;
        long streamEnd;
    }

    private final List<Send> ring = Stream.generate(Send::new).limit(CAPACITY).toList();
    private final BufferPool pool;
    private final int limit;
    private final SocketWriter writer;
    private int oldest;
    private int count;
    /** How many of the oldest sends the host has read. */
    private int read;

    /**
     * @param limit the offset in the pool below which buffers may be kept. The acknowledgements may never come, so the
     *     rest of the pool must have room for the largest command
     */
    public ZeroCopySends(BufferPool pool, int limit, SocketWriter writer) {
        this.pool = pool;
        this.limit = limit;
        this.writer = writer;
    }

    public boolean canTake(BufferSlice data) {
        return count < CAPACITY && data.start() + data.length() <= limit;
    }

    /**
     * Takes over a read's buffer, whose data has been written.
     *
     * @param token the number by which the protocol will learn that the host has read the data
     */
    public void take(BufferSlice data, int token) {
        Send send = at(count++);
        send.offset = data.start();
        send.bytes = data.length();
        send.token = token;
        send.streamEnd = writer.written();
    }

    /** Frees the oldest buffers, for as long as their tokens show that the host has read them. */
    public void collectWhile(IntPredicate isRead) {
        while (read < count && isRead.test(at(read).token)) {
            read++;
        }
        freeDelivered();
    }

    /** Notes that the host has read the send with this token, if there is one, and so all earlier ones too. */
    public void collectThrough(int token) {
        for (int i = read; i < count; i++) {
            if (at(i).token == token) {
                read = i + 1;
                break;
            }
        }
        freeDelivered();
    }

    private void freeDelivered() {
        if (read == 0) {
            return;
        }
        for (long delivered = writer.delivered(); read > 0 && at(0).streamEnd <= delivered; read--, count--) {
            pool.free(at(0).offset, at(0).bytes);
            oldest = (oldest + 1) % CAPACITY;
        }
    }

    private Send at(int age) {
        return ring.get((oldest + age) % CAPACITY);
    }
}
