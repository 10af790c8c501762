package io.blocklane.internal.server.export;

import io.blocklane.internal.server.volume.VolumeIo;
import java.util.Queue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jctools.queues.atomic.SpscUnboundedAtomicArrayQueue;
import org.slf4j.LoggerFactory;

/**
 * A poller's second thread, which fetches and verifies large reads while the poller thread sends the data of earlier
 * ones. Like the poller thread, it never waits for the disk: a read that cannot be served at once is submitted to the
 * volume. The poller thread is the queue's only producer, and the worker its only consumer.
 */
public final class ReadWorker implements Consumer<VolumeIo>, AutoCloseable {
    /** For a smaller read, the handover to the worker costs as much as the read itself. */
    static final int MIN_BYTES = 64 * 1024;

    private static final int QUEUE_CHUNK = 1024;

    /** The queue has no bound of its own, but every read in it occupies part of a connection's limited buffer. */
    private final Queue<VolumeIo> reads = new SpscUnboundedAtomicArrayQueue<>(QUEUE_CHUNK);

    private final Thread thread = new Thread(this::run, "read-worker");
    private volatile boolean stopping;

    /** Queues a read. Only the poller thread may call this. */
    @Override
    public void accept(VolumeIo read) {
        reads.add(read);
        LockSupport.unpark(thread);
    }

    public void start() {
        thread.start();
    }

    private void run() {
        while (!stopping) {
            VolumeIo read = reads.poll();
            if (read == null) {
                LockSupport.park();
            } else {
                serve(read);
            }
        }
    }

    private static void serve(VolumeIo read) {
        try {
            if (!read.volume().tryRead(read)) {
                read.volume().submit(read);
                return;
            }
        } catch (RuntimeException | Error e) {
            LoggerFactory.getLogger(ReadWorker.class).error("A read failed unexpectedly", e);
            read.complete(VolumeIo.Status.UNAVAILABLE);
            return;
        }
        read.complete(VolumeIo.Status.OK);
    }

    /** Stops the worker. Call this only after all of the poller's connections have been released. */
    @Override
    public void close() {
        stopping = true;
        LockSupport.unpark(thread);
    }
}
