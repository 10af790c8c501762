package io.blocklane.system.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.system.Background;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongUnaryOperator;

/** The store alone, at its default settings: see {@code scripts/bench}. */
public final class StoreBench {
    private static final long GIB = 1L << 30;
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;
    private static final int DEPTH = 32;
    private static final int ROUNDS = 7;
    private static final int READS = 300_000;
    private static final int SNAPSHOTS = 100;

    private final Path directory;
    private final SplittableRandom random = new SplittableRandom(1);
    private final BufferSlice buffer = BufferSlice.allocate(BLOCK);
    private final AtomicLong peakBytes = new AtomicLong();

    private long misses;

    private StoreBench(Path directory) {
        this.directory = directory;
    }

    public static void main(String[] args) throws Exception {
        StoreBench bench = new StoreBench(Path.of(args[0]));
        bench.overwrite();
        bench.read();
    }

    private Store open() throws IOException {
        return Store.open(directory.resolve("store"), Server.storeOptions(Config.DEFAULTS));
    }

    private static Volume create(Store store, long id, long size) throws IOException {
        store.apply(new StoreChange.Create(new VolumeSpec(id, size, BLOCK, true)));
        return store.find(id).orElseThrow();
    }

    private void overwrite() throws Exception {
        Shell.run("sync");
        long before = bytesWritten();
        long dirtiedBefore = bytesDirtied();
        ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();
        var unused = sampler.scheduleWithFixedDelay(
                () -> peakBytes.accumulateAndGet(
                        Long.parseLong(Shell.run("du -sB1 \"$1\" 2>/dev/null | cut -f1 || true", directory)),
                        Math::max),
                0,
                300,
                TimeUnit.MILLISECONDS);
        try (Store store = open()) {
            Volume volume = create(store, 1, 4 * GIB);
            fill(volume);
            long start = System.nanoTime();
            scatter(volume, 2 * 4 * GIB / BLOCK);
            System.out.printf(
                    "Random 4 KiB writes: %.0f a second%n", 2 * 4 * GIB / BLOCK * 1e9 / (System.nanoTime() - start));
        }
        // Opening moves RocksDB's log into its tables, and starts whatever compaction is owed.
        try (Store store = open()) {
            for (long seen = 0; seen != bytesDirtied(); Thread.sleep(3000)) {
                seen = bytesDirtied();
            }
        }
        sampler.shutdown();
        Shell.run("sync");
        System.out.printf("Peak allocated space, to live data: %.2f%n", peakBytes.get() / (4.0 * GIB));
        System.out.printf("Bytes written to the device, to payload: %.2f%n", (bytesWritten() - before) / (12.0 * GIB));
        System.out.printf("Page cache dirtied, to payload: %.2f%n", (bytesDirtied() - dirtiedBefore) / (12.0 * GIB));
    }

    /** By the whole machine, with the file system's own journal. */
    private long bytesWritten() {
        return 512
                * Long.parseLong(
                        Shell.run("awk '{print $7}' /sys/dev/block/$(stat -c %Hd:%Ld \"$1\")/stat", directory));
    }

    /** The kernel counts a whole folio, which may be far larger than the part of it that gets written. */
    private static long bytesDirtied() throws IOException {
        return Long.parseLong(
                Files.readString(Path.of("/proc/self/io")).replaceAll("(?s).*\nwrite_bytes: (\\d+).*", "$1"));
    }

    private void fill(Volume volume) throws InterruptedException {
        write(
                volume,
                volume.spec().size() / Volume.MAX_TRANSFER,
                Volume.MAX_TRANSFER,
                index -> index * Volume.MAX_TRANSFER);
    }

    private void scatter(Volume volume, long count) throws InterruptedException {
        write(volume, count, BLOCK, index -> anyOffset(volume.spec().size()));
    }

    private long anyOffset(long size) {
        return random.nextLong(size / BLOCK) * BLOCK;
    }

    private void write(Volume volume, long count, int length, LongUnaryOperator offsets) throws InterruptedException {
        BlockingQueue<VolumeIo> idle = new ArrayBlockingQueue<>(DEPTH);
        for (int i = 0; i < DEPTH; i++) {
            BufferSlice data = BufferSlice.allocateAligned(length);
            data.buffer().put(0, Noise.bytes(i, length));
            AtomicReference<VolumeIo> self = new AtomicReference<>();
            self.set(new VolumeIo(data, () -> idle.add(self.get())));
            idle.add(self.get());
        }
        for (long index = 0; index < count + DEPTH; index++) {
            VolumeIo io = idle.take();
            assertThat(io.status()).isEqualTo(VolumeIo.Status.OK);
            if (index < count) {
                volume.submit(io.prepare(volume, VolumeIo.Op.WRITE, offsets.applyAsLong(index), length, false));
            }
        }
    }

    private void read() throws Exception {
        Path plain = directory.resolve("plain");
        Shell.run(
                "head -c 4G /dev/zero | tr '\\0' x > \"$1\"; sync \"$1\"; cat \"$1\" \"$2\"/store/slots/* > /dev/null",
                plain,
                directory);
        int fd = Libc.CALLS.open((plain + "\0").getBytes(UTF_8), Libc.O_RDONLY, 0);
        try (Store store = open()) {
            compare("Cached random reads, to plain pread", reader(store.find(1).orElseThrow()), () -> {
                if (Libc.CALLS.pread(fd, buffer.address(0, BLOCK), BLOCK, anyOffset(4 * GIB)) != BLOCK) {
                    throw new IOException("a short read");
                }
            });
            Files.delete(plain);
            Libc.CALLS.close(fd);

            List<Volume> twins = List.of(create(store, 2, GIB), create(store, 3, GIB));
            for (Volume twin : twins) {
                fill(twin);
            }
            for (long snapshot = 0; snapshot < SNAPSHOTS; snapshot++) {
                store.apply(new StoreChange.Snapshot(Map.of(10 + snapshot, 2L)));
                for (Volume twin : twins) {
                    scatter(twin, GIB / BLOCK / SNAPSHOTS);
                }
            }
            compare(
                    "Reads under " + SNAPSHOTS + " snapshots, to reads under none",
                    reader(twins.get(0)),
                    reader(twins.get(1)));
        }
        try (Store store = open()) {
            double without = rate(reader(store.find(3).orElseThrow()));
            System.out.printf(
                    "The same, for the first %d reads after a restart: %.2f%n",
                    READS, rate(reader(store.find(2).orElseThrow())) / without);
        }
    }

    private Background.Work reader(Volume volume) {
        BlockingIo slow = new BlockingIo(volume, BLOCK);
        VolumeIo io = new VolumeIo(buffer, () -> {});
        return () -> {
            if (!volume.tryRead(
                    io.prepare(volume, VolumeIo.Op.READ, anyOffset(volume.spec().size()), BLOCK, false))) {
                misses++;
                slow.read(io.offset(), BLOCK);
            }
        };
    }

    private static double rate(Background.Work read) throws IOException {
        long start = System.nanoTime();
        for (int i = 0; i < READS; i++) {
            read.run();
        }
        return READS * 1e9 / (System.nanoTime() - start);
    }

    /** Warmed up, in turns, and by the median. */
    private void compare(String what, Background.Work ours, Background.Work peer) throws IOException {
        List<double[]> rounds = new ArrayList<>();
        for (int round = 0; round < 2 * ROUNDS; round++) {
            misses = round == ROUNDS ? 0 : misses;
            rounds.add(new double[] {rate(ours), rate(peer)});
        }
        double[] median = rounds.stream()
                .skip(ROUNDS)
                .sorted(Comparator.comparingDouble(pair -> pair[0] / pair[1]))
                .toList()
                .get(ROUNDS / 2);
        System.out.printf(
                "%s: %.2f (%.0f and %.0f a second; %d missed the cache)%n",
                what, median[0] / median[1], median[0], median[1], misses);
    }
}
