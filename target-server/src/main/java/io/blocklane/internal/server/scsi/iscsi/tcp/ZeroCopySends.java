package io.blocklane.internal.server.scsi.iscsi.tcp;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.net.tcp.SocketWriter;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.scsi.iscsi.session.SequenceNumbers;
import java.util.List;
import java.util.stream.Stream;

/**
 * The buffers of answered reads that the kernel may still be sending from, oldest first. One goes back to the pool on
 * two proofs. The initiator has acknowledged a later status, so it has read past the data: on one machine, TCP's
 * acknowledgement comes before that. And TCP has acknowledged the data, whatever the initiator claims.
 */
final class ZeroCopySends {
    private static final int CAPACITY = 64;

    private static final class Loan {
        int offset;
        int bytes;
        int statSn;
        long streamEnd;
    }

    private final List<Loan> ring = Stream.generate(Loan::new).limit(CAPACITY).toList();
    private final BufferPool pool;
    private final int lendableBytes;
    private final SequenceNumbers numbers;
    private final SocketWriter writer;
    private int oldest;
    private int count;

    ZeroCopySends(BufferPool pool, int poolBytes, SequenceNumbers numbers, SocketWriter writer) {
        this.pool = pool;
        this.numbers = numbers;
        this.writer = writer;
        // No proof may ever come, so there has to be room left for any command.
        lendableBytes = poolBytes - ScsiTask.MAX_POOL_BYTES;
    }

    boolean canTake(BufferSlice data) {
        return count < CAPACITY && data.start() + data.length() <= lendableBytes;
    }

    /** Right after the PDU with the read's status has been written. */
    void take(BufferSlice data) {
        Loan loan = ring.get((oldest + count++) % CAPACITY);
        loan.offset = data.start();
        loan.bytes = data.length();
        loan.statSn = numbers.nextStatSn() - 1;
        loan.streamEnd = writer.written();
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
