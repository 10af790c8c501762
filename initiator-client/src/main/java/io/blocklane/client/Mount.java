package io.blocklane.client;

import io.blocklane.client.internal.Direction;
import io.blocklane.client.internal.Disk;
import io.blocklane.client.internal.Sessions;
import io.blocklane.client.internal.TargetUri;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/**
 * A remote volume, open for I/O. It works against other makers' targets too, and any thread may use it.
 *
 * <pre>{@code
 * try (Mount mount = Mount.open("srp://192.0.2.1:5555/iqn.2026-12.com.example:disk/0");
 *         IoBuffer buffer = mount.allocate(4096)) {
 *     mount.readAsync(0, buffer).join();
 * }
 * }</pre>
 *
 * <p>Offsets and lengths are in bytes, and multiples of {@link #blockSize}. Requests that overlap and are in flight
 * together take effect in no particular order. Futures complete on the mount's own thread, so what is chained to them
 * must not block. They fail with {@link ScsiException} if the target refused, and with another {@link IOException} if
 * the connection was lost; after that, the mount fails every request.
 */
public final class Mount implements Closeable {
    private final Disk disk;

    private Mount(Disk disk) {
        this.disk = disk;
    }

    /**
     * Logs in to {@code SCHEME://HOST[:PORT]/TARGET/LUN}, where the scheme is {@code iscsi}, {@code iser} or {@code srp}.
     * TARGET is an IQN or, for an SRP target that has none, its port identifier in 32 hex digits.
     *
     * @throws IllegalArgumentException if the URI is malformed
     */
    public static Mount open(String uri) throws IOException {
        return open(uri, MountOptions.defaults());
    }

    public static Mount open(String uri, MountOptions options) throws IOException {
        return open(uri, options, Sessions.SYSTEM);
    }

    static Mount open(String uri, MountOptions options, Sessions sessions) throws IOException {
        TargetUri target = TargetUri.parse(uri);

        return new Mount(Disk.open(
                sessions.connect(target, options.identity(), options.digests(), options.timeout()),
                target.lun(),
                options.timeout()));
    }

    /** In bytes. */
    public long size() {
        return disk.geometry().size();
    }

    public int blockSize() {
        return disk.geometry().blockSize();
    }

    /** Memory that the target reads and writes directly. Keep and reuse it: the first use of each registers it. */
    public IoBuffer allocate(int capacity) {
        return new IoBuffer(disk, capacity);
    }

    /** Fills the buffer from its position to its limit, and moves neither. */
    public CompletableFuture<Void> readAsync(long offset, IoBuffer into) {
        return into.lend(disk, (memory, start, length) -> disk.transfer(Direction.IN, offset, memory, start, length));
    }

    /** Writes the buffer from its position to its limit, and moves neither. */
    public CompletableFuture<Void> writeAsync(long offset, IoBuffer from) {
        return from.lend(disk, (memory, start, length) -> disk.transfer(Direction.OUT, offset, memory, start, length));
    }

    /** Makes every completed write durable. Only a write-back volume needs it. */
    public CompletableFuture<Void> flushAsync() {
        return disk.flush();
    }

    /** Gives the range's space back. On Blocklane it then reads as zeros. */
    public CompletableFuture<Void> discardAsync(long offset, long length) {
        return disk.discard(offset, length);
    }

    /** Waits for the requests in flight, and disconnects. It does not flush. */
    @Override
    public void close() throws IOException {
        disk.close();
    }
}
