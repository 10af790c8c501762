package io.blocklane.internal.target.volume;

import io.blocklane.internal.os.Window;
import io.blocklane.internal.target.volume.VolumeIo.Op;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;

/** Requests to a volume, one at a time, for a thread that may wait. */
public final class BlockingIo {
    private final Volume volume;
    private final Semaphore done = new Semaphore(0);
    private final VolumeIo io;

    public BlockingIo(Volume volume, int maxBytes) {
        this.volume = volume;
        io = new VolumeIo(Window.allocate(maxBytes), done::release);
    }

    /** The result is good until the next call. */
    public ByteBuffer read(long offset, int length) throws IOException {
        run(Op.READ, offset, length);
        return io.data().slice(0, length);
    }

    public void write(long offset, ByteBuffer data) throws IOException {
        io.data().put(0, data, data.position(), data.remaining());
        run(Op.WRITE, offset, data.remaining());
    }

    public void discard(long offset, int length) throws IOException {
        run(Op.DISCARD, offset, length);
    }

    public void flush() throws IOException {
        run(Op.FLUSH, 0, 0);
    }

    private void run(Op op, long offset, int length) throws IOException {
        io.prepare(volume, op, offset, length, false);
        if (op == Op.READ && volume.tryRead(io)) {
            return;
        }
        volume.submit(io);
        done.acquireUninterruptibly();
        switch (io.status()) {
            case OK -> {}
            case DAMAGED ->
                throw new IOException("a block in the " + length + " bytes at offset " + offset
                        + " is damaged: see `blocklane scrub start`");
            case NO_SPACE -> throw new IOException("the server is out of space: see `blocklane space`");
            default ->
                throw new IOException(
                        "the volume was deleted meanwhile, or the store has failed: see the server's log");
        }
    }
}
