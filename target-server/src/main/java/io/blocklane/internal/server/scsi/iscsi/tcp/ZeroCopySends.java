package io.blocklane.internal.server.scsi.iscsi.tcp;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.net.tcp.SocketWriter;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.scsi.iscsi.session.SequenceNumbers;
import java.util.List;
import java.util.stream.Stream;

/**
 * The buffers of zero-copy sends that the kernel may still be reading, oldest first. A buffer goes back to the pool
 * only when both of these hold:
 *
 * <ul>
 *   <li>The initiator has acknowledged a later status, so it has read past the data. TCP's acknowledgement is not
 *       enough, because on a single machine it comes before the initiator has read the data.
 *   <li>TCP has acknowledged the data, whatever the initiator claims.
 * </ul>
 */
final class ZeroCopySends {
    private static final int CAPACITY = 64;

    private static final class Send {
        int offset;
        int bytes;
        int statSn;
        long streamEnd;
    }

    private final List<Send> ring = Stream.generate(Send::new).limit(CAPACITY).toList();
    private final BufferPool pool;
    private final int zeroCopyLimit;
    private final SequenceNumbers numbers;
    private final SocketWriter writer;
    private int oldest;
    private int count;

    ZeroCopySends(BufferPool pool, int poolBytes, SequenceNumbers numbers, SocketWriter writer) {
        this.pool = pool;
        this.numbers = numbers;
        this.writer = writer;
        // The acknowledgements may never come, so the pool must keep room for the largest command.
        zeroCopyLimit = poolBytes - ScsiTask.MAX_POOL_BYTES;
    }

    boolean canTake(BufferSlice data) {
        return count < CAPACITY && data.start() + data.length() <= zeroCopyLimit;
    }

    /** Takes over a read's buffer. Call this right after writing the PDU that carries the read's status. */
    void take(BufferSlice data) {
        Send send = ring.get((oldest + count++) % CAPACITY);
        send.offset = data.start();
        send.bytes = data.length();
        send.statSn = numbers.nextStatSn() - 1;
        send.streamEnd = writer.written();
    }

    void collect() {
        if (!isOldestRead()) {
            return;
        }
        for (long delivered = writer.delivered(); isOldestRead() && ring.get(oldest).streamEnd <= delivered; count--) {
            pool.free(ring.get(oldest).offset, ring.get(oldest).bytes);
            oldest = (oldest + 1) % CAPACITY;
        }
    }

    private boolean isOldestRead() {
        return count > 0 && numbers.isAcknowledged(ring.get(oldest).statSn + 1);
    }
}
