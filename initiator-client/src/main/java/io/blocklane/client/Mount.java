package io.blocklane.client;

import io.blocklane.client.internal.Discovery;
import io.blocklane.client.internal.Sessions;
import io.blocklane.client.internal.multipath.ExtentQuery;
import io.blocklane.client.internal.multipath.MountReservations;
import io.blocklane.client.internal.multipath.MountState;
import io.blocklane.client.internal.multipath.Multipath;
import io.blocklane.client.internal.multipath.SharedQueue;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.internal.proto.scsi.Sense;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.channels.SeekableByteChannel;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * A remote volume, open for I/O. It works against other makers' targets too, and any thread may use it.
 *
 * <pre>{@code
 * try (Mount mount = Mount.open("iscsi://192.0.2.1/iqn.2026-12.com.example:disk/0")) {
 *     mount.read(0, ByteBuffer.allocate(4096));
 * }
 * }</pre>
 *
 * <p>Offsets and lengths are in bytes, and multiples of {@link #blockSize}; {@link #channel} takes any. Requests that
 * overlap and are in flight together take effect in no particular order. A lost connection is made again, and its
 * requests wait for that, or move to another rail, until their deadline. They fail with {@link ScsiException} if the
 * target refuses them, and with {@link DeadlineException} if time runs out.
 *
 * <p>Futures complete on the mount's own thread, so what is chained to them must not block. Cancelling one does not
 * stop its request. Leave a buffer alone until its request has ended.
 */
public final class Mount implements Closeable {
    private final MountState state;
    private final SharedQueue queue;
    private final ReadWriteLock channelWrites;
    private final @Nullable String lane;
    private final Duration deadline;

    private Mount(
            MountState state,
            SharedQueue queue,
            ReadWriteLock channelWrites,
            @Nullable String lane,
            Duration deadline) {
        this.channelWrites = channelWrites;
        this.state = state;
        this.queue = queue;
        this.lane = lane;
        this.deadline = deadline;
    }

    /**
     * Logs in to {@code SCHEME://HOST[:PORT]/TARGET/LUN}, where the scheme is {@code iscsi}, {@code iser} or {@code
     * srp}. TARGET is an IQN or, for an SRP target that has none, its port identifier in 32 hex digits. NVMe's URIs are
     * {@code nvme+tcp://HOST[:PORT]/NQN/NSID} and {@code nvme+rdma://HOST[:PORT]/NQN/NSID}.
     *
     * <p>Several URIs are rails to one volume. One has to be up; those that cannot be reached join when they can.
     *
     * @throws IllegalArgumentException if a URI is malformed
     * @throws IOException if no rail is up, one refuses the login, or they lead to different volumes
     */
    public static Mount open(String... uris) throws IOException {
        return open(List.of(uris), MountOptions.defaults());
    }

    public static Mount open(String uri, MountOptions options) throws IOException {
        return open(List.of(uri), options);
    }

    public static Mount open(List<String> uris, MountOptions options) throws IOException {
        return open(uris, options, Sessions.SYSTEM);
    }

    static Mount open(List<String> uris, MountOptions options, Sessions sessions) throws IOException {
        MountState state = new MountState(uris, options.settings(), sessions);
        SharedQueue queue = new SharedQueue(new Multipath(state, options.lane()));
        queue.start();
        return new Mount(state, queue, new ReentrantReadWriteLock(), options.lane(), options.deadline());
    }

    /**
     * Returns the URIs of the volumes that this host may use at {@code SCHEME://HOST[:PORT]}, where the scheme is
     * {@code iscsi}, {@code iser}, {@code nvme+tcp} or {@code nvme+rdma}.
     */
    public static List<String> discover(String portal, MountOptions options) throws IOException {
        return Discovery.run(portal, options.settings(), Sessions.SYSTEM);
    }

    /** Returns the volume's size in bytes, as the target last reported it. */
    public long size() {
        return state.geometry().size();
    }

    /** Queries the target for the volume's size, and returns the updated {@link #size}. */
    public long refreshSize() throws IOException {
        return queue.readSize(state, deadline);
    }

    public int blockSize() {
        return state.geometry().blockSize();
    }

    /** Whether the volume was write-protected when it was mounted. */
    public boolean isReadOnly() {
        return state.isReadOnly();
    }

    /** Returns the rails in the order of their URIs, followed by the rails that were learned from a cluster. */
    public List<RailStatus> rails() {
        return state.status();
    }

    /**
     * Returns a view of this mount whose requests have a different deadline. If a request expires while the target
     * holds it, the only way to take it back is to close its connection, which also affects the other requests on that
     * connection.
     */
    public Mount withDeadline(Duration limit) {
        return new Mount(state, queue, channelWrites, lane, MountOptions.checked(limit));
    }

    /** Reads into the remaining bytes of a heap or direct buffer, and advances its position to its limit. */
    public void read(long offset, ByteBuffer into) throws IOException {
        queue.await(() -> readAsync(offset, into));
    }

    /** Writes the remaining bytes of a heap or direct buffer, and advances its position to its limit. */
    public void write(long offset, ByteBuffer from) throws IOException {
        queue.await(() -> writeAsync(offset, from));
    }

    public CompletableFuture<Void> readAsync(long offset, ByteBuffer into) {
        if (into.isReadOnly()) {
            throw new ReadOnlyBufferException();
        }
        return transfer(Operation.READ, offset, into);
    }

    public CompletableFuture<Void> writeAsync(long offset, ByteBuffer from) {
        return transfer(Operation.WRITE, offset, from);
    }

    private CompletableFuture<Void> transfer(Operation operation, long offset, ByteBuffer buffer) {
        return queue.submit(state.transfer(operation, offset, buffer.slice()), deadline, failure -> {
            if (failure == null) {
                buffer.position(buffer.limit());
            }
        });
    }

    /** Zeroed memory from the mount's pool, which an RDMA target reads and writes directly. */
    public IoBuffer allocate(int capacity) {
        return new IoBuffer(state, capacity);
    }

    public void read(long offset, IoBuffer into) throws IOException {
        queue.await(() -> readAsync(offset, into));
    }

    public void write(long offset, IoBuffer from) throws IOException {
        queue.await(() -> writeAsync(offset, from));
    }

    public CompletableFuture<Void> readAsync(long offset, IoBuffer into) {
        return queue.submit(into.lend(state, Operation.READ, offset), deadline, failure -> into.giveBack());
    }

    public CompletableFuture<Void> writeAsync(long offset, IoBuffer from) {
        return queue.submit(from.lend(state, Operation.WRITE, offset), deadline, failure -> from.giveBack());
    }

    /** Makes every completed write durable. Only a write-back volume needs it. */
    public void flush() throws IOException {
        queue.await(this::flushAsync);
    }

    public CompletableFuture<Void> flushAsync() {
        return queue.submit(state.flush(), deadline, failure -> {});
    }

    /** Deallocates the range. On a Blocklane target, the range then reads as zeros. */
    public void discard(long offset, long length) throws IOException {
        queue.await(() -> discardAsync(offset, length));
    }

    public CompletableFuture<Void> discardAsync(long offset, long length) {
        return queue.submit(state.discard(offset, length), deadline, failure -> {});
    }

    /**
     * Finds the holes in a range. The extents follow each other from the offset on, and there is at least one. They may end before
     * the range does: ask again from there. Over NVMe, and for a target that does not tell, the whole range counts as data.
     */
    public CompletableFuture<List<Extent>> findExtentsAsync(long offset, long length) {
        return ExtentQuery.run(state, queue, offset, length, deadline);
    }

    /**
     * Writes {@code replacement} if the volume holds {@code expected} at the offset, and returns whether it wrote. The
     * comparison and the write are atomic with respect to all hosts. A Blocklane target accepts one block. Neither
     * buffer's position moves.
     *
     * @throws UnknownOutcomeException if the connection was lost before the target answered
     */
    public boolean compareAndWrite(long offset, ByteBuffer expected, ByteBuffer replacement) throws IOException {
        return queue.await(() -> compareAndWriteAsync(offset, expected, replacement));
    }

    public CompletableFuture<Boolean> compareAndWriteAsync(long offset, ByteBuffer expected, ByteBuffer replacement) {
        return queue.submit(state.compareAndWrite(offset, expected, replacement), deadline, failure -> {})
                .handle((done, failure) -> {
                    if (failure == null
                            || (failure instanceof ScsiException refusal
                                    && refusal.senseKey()
                                            == Sense.MISCOMPARE_DURING_VERIFY
                                                    .data()
                                                    .key())) {
                        return failure == null;
                    }
                    throw new CompletionException(failure);
                });
    }

    /**
     * Returns a channel, at position 0, that accepts any offset and length. The channel writes a partial block by
     * read-modify-write, so only this mount's channels may write to that block meanwhile. Closing the channel leaves
     * the mount open.
     */
    public SeekableByteChannel channel() {
        return new VolumeChannel(this, channelWrites);
    }

    /** Opens a queue for the calling thread, in the mount's lane. Close the queue before the mount. */
    public <T> IoQueue<T> openQueue() throws IOException {
        return new IoQueue<>(state, lane, deadline);
    }

    /** @throws IllegalArgumentException if the server has no such lane */
    public <T> IoQueue<T> openQueue(String laneName) throws IOException {
        return new IoQueue<>(state, laneName.toLowerCase(Locale.ROOT), deadline);
    }

    public Reservations reservations() {
        return new MountReservations(state, queue, deadline);
    }

    /**
     * Waits for the requests in flight, and disconnects. Closing does not flush.
     *
     * @throws IOException if a write was lost with its rail, and no rail is up to ensure that the write cannot land
     *     later
     */
    @Override
    public void close() throws IOException {
        try {
            queue.close();
        } finally {
            state.close();
        }
    }
}
