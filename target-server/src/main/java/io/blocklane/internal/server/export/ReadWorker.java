package io.blocklane.internal.server.export;

import io.blocklane.internal.server.volume.VolumeIo;
import java.util.Queue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jctools.queues.atomic.SpscUnboundedAtomicArrayQueue;
import org.slf4j.LoggerFactory;

/**
 * A poller's second thread, which fetches and checks its large reads while the poller sends the ones before. Like the
 * poller, it never waits for the disk.
 */
public final class ReadWorker implements Consumer<VolumeIo>, AutoCloseable {
    /** Below this, handing a read over costs as much as doing it. */
    static final int MIN_BYTES = 64 * 1024;

    private static final int QUEUE_CHUNK = 1024;

    /** Bounded by the connections' buffers. */
    private final Queue<VolumeIo> reads = new SpscUnboundedAtomicArrayQueue<>(QUEUE_CHUNK);

    private final Thread thread = new Thread(this::run, "copier");
    private volatile boolean stopping;

    /** Only the poller calls it. */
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

    /** Once the poller's connections are gone. */
    @Override
    public void close() {
        stopping = true;
        LockSupport.unpark(thread);
    }
}
