package io.blocklane.system.torture;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The store alone, which starts in a fraction of a server's time on an emulated machine. */
record StoreSubject(Store store) implements Subject {
    private static long id(int volume) {
        return 1L + volume;
    }

    private static long id(int volume, int snapshot) {
        return 10L * id(volume) + snapshot;
    }

    @Override
    public void create() throws IOException {
        for (int volume : VOLUMES) {
            store.apply(new StoreChange.Create(new VolumeSpec(id(volume), SIZE, 512, volume == WRITE_BACK)));
        }
    }

    @Override
    public byte[] content(int volume) throws IOException {
        return read(id(volume));
    }

    @Override
    public byte[] content(int volume, int snapshot) throws IOException {
        return read(id(volume, snapshot));
    }

    private byte[] read(long id) throws IOException {
        BlockingIo io = new BlockingIo(store.find(id).orElseThrow(), Volume.MAX_TRANSFER);
        ByteBuffer all = ByteBuffer.allocate(SIZE);
        while (all.hasRemaining()) {
            all.put(io.read(all.position(), Volume.MAX_TRANSFER));
        }
        return all.array();
    }

    @Override
    public CompletableFuture<Void> change(int volume, int offset, ByteBuffer data, boolean discard) {
        return submit(volume, discard ? VolumeIo.Op.DISCARD : VolumeIo.Op.WRITE, offset, data);
    }

    @Override
    public void flush(int volume) {
        submit(volume, VolumeIo.Op.FLUSH, 0, ByteBuffer.allocate(0)).join();
    }

    private CompletableFuture<Void> submit(int number, VolumeIo.Op op, int offset, ByteBuffer data) {
        Volume volume = store.find(id(number)).orElseThrow();
        CompletableFuture<Void> done = new CompletableFuture<>();
        VolumeIo io = new VolumeIo(BufferSlice.allocate(data.limit()), () -> done.complete(null));
        io.data().put(0, data, 0, data.limit());
        volume.submit(io.prepare(volume, op, offset, data.limit(), false));
        return done.thenRun(() -> assertThat(io.status()).isEqualTo(VolumeIo.Status.OK));
    }

    @Override
    public void snapshot(int number) throws IOException {
        store.apply(new StoreChange.Delete(List.of(id(0, number), id(1, number)), 0));
        store.apply(new StoreChange.Snapshot(Map.of(id(0, number), id(0), id(1, number), id(1))));
    }
}
