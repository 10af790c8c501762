package io.blocklane.internal.cli.attach;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.Extent;
import io.blocklane.client.Mount;
import io.blocklane.client.ScsiException;
import io.blocklane.internal.cli.attach.Nbd.Allocation;
import io.blocklane.internal.cli.attach.Nbd.Chunk;
import io.blocklane.internal.cli.attach.Nbd.Transmission;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.channels.WritableByteChannel;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves one NBD client. One thread reads the requests and another writes the replies, so the mount's thread never
 * waits for the client.
 */
final class NbdConnection {
    private static final Logger LOG = LoggerFactory.getLogger(NbdConnection.class);
    static final int MAX_REQUEST_BYTES = 32 << 20;
    private static final int MAX_BYTES_IN_FLIGHT = 2 * MAX_REQUEST_BYTES;
    /** The least that a request counts against the byte limit, which thereby also bounds the number of requests. */
    private static final int MIN_CHARGE = 32 * 1024;

    private static final int MAX_EXTENTS = 32;

    /** An extent is its length and its flags. */
    private static final int EXTENT_BYTES = 2 * Integer.BYTES;

    private static final int STREAM_BUFFER = 256 * 1024;

    /** @param data the payload of a write, or that of the reply up to its limit */
    private record Request(int flags, int type, long handle, long offset, long length, ByteBuffer data) {
        int charge() {
            return Math.max(MIN_CHARGE, data.capacity());
        }
    }

    private final SocketChannel socket;
    private final Mount mount;
    private final boolean readOnly;
    private final DataInputStream in;
    private final DataOutputStream out;
    private final NbdHandshake handshake;
    private final Semaphore room = new Semaphore(MAX_BYTES_IN_FLIGHT);
    private final AtomicInteger unsentReplies = new AtomicInteger();
    private final ExecutorService replies = Executors.newSingleThreadExecutor(task -> new Thread(task, "nbd-replies"));

    NbdConnection(SocketChannel socket, Mount mount, boolean readOnly) {
        this.socket = socket;
        this.mount = mount;
        this.readOnly = readOnly;
        // On Java 17 the two streams of one socket share a lock, so the output gets a channel of its own.
        in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(socket), STREAM_BUFFER));
        out = new DataOutputStream(new BufferedOutputStream(
                Channels.newOutputStream(new WritableByteChannel() {
                    @Override
                    public int write(ByteBuffer bytes) throws IOException {
                        return socket.write(bytes);
                    }

                    @Override
                    public boolean isOpen() {
                        return socket.isOpen();
                    }

                    @Override
                    public void close() {}
                }),
                STREAM_BUFFER));
        handshake = new NbdHandshake(in, out, mount, readOnly);
    }

    /** Returns once the client has left, and its requests have ended. */
    void serve() {
        try (socket) {
            try {
                if (handshake.run()) {
                    for (Request request = read(); request.type() != Transmission.DISCONNECT; request = read()) {
                        start(request);
                    }
                }
            } finally {
                room.acquireUninterruptibly(MAX_BYTES_IN_FLIGHT);
                replies.shutdown();
            }
        } catch (MalformedException e) {
            LOG.warn("Disconnected an NBD client: {}", e.getMessage());
        } catch (IOException e) {
            LOG.debug("An NBD client left: {}", e.toString());
        }
    }

    private Request read() throws IOException {
        if (in.readInt() != Transmission.REQUEST_MAGIC) {
            throw new MalformedException("it sent something other than an NBD request");
        }
        int flags = in.readChar();
        int type = in.readChar();
        long handle = in.readLong();
        long offset = in.readLong();
        long length = Integer.toUnsignedLong(in.readInt());
        boolean hasData = type == Transmission.READ || type == Transmission.WRITE;
        if (hasData && length > MAX_REQUEST_BYTES) {
            throw new MalformedException("it asked to move " + length + " bytes at once, and the limit is 32 MiB");
        }
        ByteBuffer data = ByteBuffer.allocate(
                hasData
                        ? (int) length
                        : type == Transmission.BLOCK_STATUS ? Integer.BYTES + MAX_EXTENTS * EXTENT_BYTES : 0);
        if (type == Transmission.WRITE) {
            in.readFully(data.array());
        }
        return new Request(flags, type, handle, offset, length, data);
    }

    private void start(Request request) {
        room.acquireUninterruptibly(request.charge());
        CompletableFuture<Integer> error;
        if (readOnly && (request.type() == Transmission.WRITE || request.type() == Transmission.TRIM)) {
            error = CompletableFuture.completedFuture(Transmission.EPERM);
        } else {
            try {
                error = perform(request).handle((done, failure) -> failure == null ? 0 : errorFor(failure));
            } catch (IllegalArgumentException e) {
                error = CompletableFuture.completedFuture(Transmission.EINVAL);
            } catch (RuntimeException | Error e) {
                // Always reply: only a reply releases the request's permits, and closing waits for all permits.
                error = CompletableFuture.completedFuture(errorFor(e));
            }
        }
        var unused = error.thenAccept(code -> {
            unsentReplies.incrementAndGet();
            replies.execute(() -> reply(request, code));
        });
    }

    private CompletableFuture<Void> perform(Request request) {
        CompletableFuture<Void> done =
                switch (request.type()) {
                    case Transmission.READ -> mount.readAsync(request.offset(), request.data());
                    case Transmission.WRITE -> mount.writeAsync(request.offset(), request.data());
                    case Transmission.TRIM -> mount.discardAsync(request.offset(), request.length());
                    case Transmission.FLUSH -> mount.flushAsync();
                    case Transmission.BLOCK_STATUS -> findHoles(request);
                    default -> throw new IllegalArgumentException("an unknown command");
                };
        return (request.flags() & Transmission.FUA) == 0 ? done : done.thenCompose(applied -> mount.flushAsync());
    }

    private CompletableFuture<Void> findHoles(Request request) {
        if (!handshake.hasAllocation()) {
            throw new IllegalArgumentException("no metadata context was selected");
        }
        return mount.findExtentsAsync(request.offset(), request.length()).thenAccept(extents -> {
            int wanted = (request.flags() & Transmission.ONE_EXTENT) == 0 ? MAX_EXTENTS : 1;
            request.data().putInt(Allocation.ID);
            for (Extent extent : extents.subList(0, Math.min(wanted, extents.size()))) {
                request.data()
                        .putInt((int) extent.length())
                        .putInt(extent.hole() ? Allocation.HOLE | Allocation.ZERO : 0);
            }
            request.data().flip();
        });
    }

    private static int errorFor(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? requireNonNull(failure.getCause()) : failure;
        LOG.warn("A request failed: {}", cause.getMessage());
        if (!(cause instanceof ScsiException refusal)) {
            return Transmission.EIO;
        }
        SenseData sense = new SenseData(
                refusal.senseKey(),
                refusal.additionalSenseCode(),
                refusal.additionalSenseQualifier(),
                SenseData.NONE,
                SenseData.NONE);
        if (sense.is(Sense.SPACE_ALLOCATION_FAILED)) {
            return Transmission.ENOSPC;
        }
        return refusal.isReservationConflict()
                        || sense.key() == Sense.WRITE_PROTECTED.data().key()
                ? Transmission.EPERM
                : Transmission.EIO;
    }

    private void reply(Request request, int error) {
        boolean last = unsentReplies.decrementAndGet() == 0;
        try {
            if (handshake.hasStructuredReplies()
                    && (request.type() == Transmission.READ || request.type() == Transmission.BLOCK_STATUS)) {
                writeChunk(request, error);
            } else {
                out.writeInt(Transmission.REPLY_MAGIC);
                out.writeInt(error);
                out.writeLong(request.handle());
                if (request.type() == Transmission.READ && error == 0) {
                    out.write(request.data().array());
                }
            }
            if (last) {
                out.flush();
            }
        } catch (IOException e) {
            LOG.debug("An NBD client left before its reply: {}", e.toString());
        } finally {
            room.release(request.charge());
        }
    }

    /** Each structured reply is one chunk. */
    private void writeChunk(Request request, int error) throws IOException {
        ByteBuffer data = request.data();
        if (error != 0) {
            writeChunkHeader(request, Chunk.ERROR, Integer.BYTES + Character.BYTES);
            out.writeInt(error);
            out.writeChar(0); // the length of a message
        } else if (request.type() == Transmission.BLOCK_STATUS) {
            writeChunkHeader(request, Chunk.BLOCK_STATUS, data.limit());
            out.write(data.array(), data.arrayOffset(), data.limit());
        } else {
            writeChunkHeader(request, Chunk.OFFSET_DATA, Long.BYTES + data.capacity());
            out.writeLong(request.offset());
            out.write(data.array(), data.arrayOffset(), data.capacity());
        }
    }

    private void writeChunkHeader(Request request, int type, int payloadBytes) throws IOException {
        out.writeInt(Chunk.MAGIC);
        out.writeChar(Chunk.DONE);
        out.writeChar(type);
        out.writeLong(request.handle());
        out.writeInt(payloadBytes);
    }
}
