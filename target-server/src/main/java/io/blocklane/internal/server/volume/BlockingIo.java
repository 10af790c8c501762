package io.blocklane.internal.server.volume;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/** A synchronous wrapper around a volume: it issues one request at a time, and blocks the calling thread. */
public final class BlockingIo {
    private final Volume volume;
    private volatile CompletableFuture<Boolean> done = new CompletableFuture<>();
    private final VolumeIo io;

    public BlockingIo(Volume volume, int maxBytes) {
        this(volume, BufferSlice.allocateAligned(maxBytes));
    }

    public BlockingIo(Volume volume, BufferSlice data) {
        this.volume = volume;
        io = new VolumeIo(data, () -> done.complete(true));
    }

    /** Reads a range. The returned buffer is valid only until the next call. */
    public ByteBuffer read(long offset, int length) throws IOException {
        run(Op.READ, offset, length);
        return io.data().slice(0, length);
    }

    /** Like {@link #read(long, int)}, but the range's scattered blocks are requested from the disk all at once. */
    public ByteBuffer read(long offset, int length, DiskQueue disk) throws IOException {
        disk.runAndDrain(() -> start(Op.READ, offset, length));
        volume.await(done);
        requireSuccess(io);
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
        attempt(op, offset, length);
        requireSuccess(io);
    }

    /** Runs a request on this object's data buffer, and returns the status instead of throwing. */
    public VolumeIo.Status attempt(Op op, long offset, int length) {
        start(op, offset, length);
        volume.await(done);
        return io.status();
    }

    private void start(Op op, long offset, int length) {
        io.prepare(volume, op, offset, length, false);
        done = new CompletableFuture<>();
        if (op == Op.READ && volume.tryRead(io)) {
            done.complete(true);
        } else {
            volume.submit(io);
        }
    }

    public static void requireSuccess(VolumeIo io) throws IOException {
        switch (io.status()) {
            case OK -> {}
            case DAMAGED ->
                throw new IOException("a block in the " + io.length() + " bytes at offset " + io.offset()
                        + " is damaged: see `blocklane scrub start`");
            case NO_SPACE -> throw new IOException("the server is out of space: see `blocklane space`");
            case NOT_LEADER, IN_DOUBT ->
                throw new IOException("the volume's group has no leader: see `blocklane cluster status`");
            default ->
                throw new IOException(
                        "the volume was deleted meanwhile, or the store has failed: see the server's log");
        }
    }
}
