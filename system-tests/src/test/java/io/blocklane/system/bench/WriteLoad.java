package io.blocklane.system.bench;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.server.store.DiscardingDrive;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongUnaryOperator;

/** Writes to a volume on a {@link DiscardingDrive} from the calling thread, which acts as a poller. */
final class WriteLoad {
    private final Volume volume;
    private final int length;
    private final int depth;
    private final SplittableRandom random = new SplittableRandom(1);
    private final BlockingQueue<VolumeIo> idle;

    WriteLoad(Volume volume, int length, int depth) {
        this.volume = volume;
        this.length = length;
        this.depth = depth;
        idle = new ArrayBlockingQueue<>(depth);
        for (int i = 0; i < depth; i++) {
            BufferSlice data = BufferSlice.allocateAligned(length);
            for (int at = 0; at < length; at += DiscardingDrive.BLOCK.length) {
                data.buffer().put(at, DiscardingDrive.BLOCK, 0, Math.min(length, DiscardingDrive.BLOCK.length));
            }
            AtomicReference<VolumeIo> self = new AtomicReference<>();
            self.set(new VolumeIo(data, () -> idle.add(self.get())));
            idle.add(self.get());
        }
    }

    static Volume filled(Store store, long id, long size, boolean writeBack) throws IOException {
        store.apply(new StoreChange.Create(new VolumeSpec(id, size, 512, writeBack)));
        Volume volume = store.find(id).orElseThrow();
        new WriteLoad(volume, Volume.MAX_TRANSFER, 8)
                .run(size / Volume.MAX_TRANSFER, index -> index * Volume.MAX_TRANSFER);
        return volume;
    }

    /** Writes at random offsets that are multiples of 4 KiB, or of a longer length. Returns the writes per second. */
    double scatter(long count) throws IOException {
        int alignment = Math.max(length, Volume.PHYSICAL_BLOCK);
        return run(count, index -> random.nextLong(volume.spec().size() / alignment) * alignment);
    }

    private double run(long count, LongUnaryOperator offsets) throws IOException {
        if (DiskQueue.ofThisThread() == null) {
            new DiskQueue(() -> {}).bind();
        }
        List<VolumeIo> finished = new ArrayList<>();
        long start = System.nanoTime();
        try {
            for (long index = 0; index < count + depth; index++) {
                VolumeIo io = idle.take();
                BlockingIo.requireSuccess(io);
                if (index < count) {
                    volume.submit(io.prepare(volume, VolumeIo.Op.WRITE, offsets.applyAsLong(index), length, false));
                } else {
                    finished.add(io);
                }
            }
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
        idle.addAll(finished);
        return count * 1e9 / (System.nanoTime() - start);
    }
}
