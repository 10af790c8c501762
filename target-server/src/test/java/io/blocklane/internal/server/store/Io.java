package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.zip.Checksum;

/** One request to a volume, for tests. */
public final class Io {
    private final CompletableFuture<Boolean> done = new CompletableFuture<>();
    private final VolumeIo io;

    Io(Volume volume, Op op, long offset, int length, byte[] payload, boolean forceDurable) {
        BufferSlice data = BufferSlice.allocate(op == Op.DISCARD ? 0 : Math.max(length, payload.length));
        data.buffer().put(0, payload);
        io = new VolumeIo(data, () -> done.complete(true)).prepare(volume, op, offset, length, forceDurable);
        if (op == Op.READ && volume.tryRead(io)) {
            done.complete(true);
        } else {
            volume.submit(io);
        }
    }

    static Volume create(Store store, VolumeSpec spec) throws IOException {
        store.apply(new StoreChange.Create(spec));
        return store.find(spec.id()).orElseThrow();
    }

    static Io write(Volume volume, long offset, byte[] payload) {
        return new Io(volume, Op.WRITE, offset, payload.length, payload, false);
    }

    static Io read(Volume volume, long offset, int length) {
        return new Io(volume, Op.READ, offset, length, new byte[0], false);
    }

    static Io discard(Volume volume, long offset, int length) {
        return new Io(volume, Op.DISCARD, offset, length, new byte[0], false);
    }

    static Io flush(Volume volume) {
        return new Io(volume, Op.FLUSH, 0, 0, new byte[0], false);
    }

    public static byte[] random(long seed, int length) {
        byte[] bytes = new byte[length];
        new Random(seed).nextBytes(bytes);
        return bytes;
    }

    boolean isDone() {
        return done.isDone();
    }

    Status status() {
        io.volume().await(done.orTimeout(60, TimeUnit.SECONDS));
        return io.status();
    }

    void succeeds() {
        assertThat(status()).isEqualTo(Status.OK);
    }

    byte[] bytes() {
        succeeds();
        byte[] bytes = new byte[io.length()];
        io.data().buffer().get(0, bytes);
        return bytes;
    }

    /** A random block that ends in its own checksum, as ext4's directory blocks do. */
    public static byte[] endingInOwn(Checksum kind, int seed) {
        byte[] content = random(seed, Block.SIZE - Integer.BYTES);
        kind.reset();
        kind.update(content);
        return ByteBuffer.allocate(Block.SIZE)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(content)
                .putInt((int) kind.getValue())
                .array();
    }
}
