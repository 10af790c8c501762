package io.blocklane.system.bench;

import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.store.DiscardingDrive;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.system.Background;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The store alone, over a {@link DiscardingDrive}: what its threads cost, what waits for what, and whether size
 * matters.
 */
public final class EngineBench {
    private static final long GIB = 1L << 30;
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;
    private static final int DEPTH = 32;
    private static final int ROUNDS = 5;
    private static final Duration SLOW_READ = Duration.ofMillis(5);

    private final Path folder;

    private EngineBench(Path folder) {
        this.folder = folder;
    }

    /** The arguments are a folder on a disk and, to compare sizes instead, the size of the large volume in GiB. */
    public static void main(String[] arguments) throws IOException {
        EngineBench bench = new EngineBench(Path.of(arguments[0]));
        if (arguments.length > 1) {
            double small = bench.atSize(4);
            System.out.printf("Rate, to that on 4 GiB: %.2f%n", bench.atSize(Long.parseLong(arguments[1])) / small);
        } else {
            bench.sharedCpu();
            bench.slowReads();
            bench.snapshots();
        }
    }

    private Store newStore(String name, Config config, Duration readTime) throws IOException {
        return DiscardingDrive.newStore(folder.resolve(name), Server.storeOptions(config), readTime);
    }

    /** The writer does not spin here, or its idle time would count as work. */
    private void sharedCpu() throws IOException {
        try (Store store = newStore("shared", Config.DEFAULTS.with(Config.SPIN_MICROS, "0"), Duration.ZERO)) {
            Volume volume = WriteLoad.filled(store, 1, 4 * GIB, true);
            System.out.println(
                    "CPU of the threads that all connections share, in microseconds for each write at depth 256");
            for (int length : List.of(BLOCK, 32 * BLOCK)) {
                WriteLoad load = new WriteLoad(volume, length, 256);
                long count = 8 * GIB / length;
                load.scatter(count);
                Map<String, Long> before = cpuNanosByThread();
                load.scatter(2 * count);
                System.out.printf("%4d KiB:", length / 1024);
                cpuNanosByThread()
                        .forEach((thread, nanos) -> System.out.printf(
                                "  %s %.2f", thread, (nanos - before.getOrDefault(thread, 0L)) / 2e3 / count));
                System.out.println();
            }
        }
    }

    /** The store's threads and RocksDB's, by name. */
    private static Map<String, Long> cpuNanosByThread() throws IOException {
        Map<String, Long> nanos = new TreeMap<>();
        try (Stream<Path> tasks = Files.list(Path.of("/proc/self/task"))) {
            for (Path task : tasks.toList()) {
                String name = Files.readString(task.resolve("comm")).strip().replaceFirst(":.*", "");
                if (name.matches("store-.*|rocksdb")) {
                    nanos.merge(
                            name,
                            Long.parseLong(
                                    Files.readString(task.resolve("schedstat")).split(" ", 2)[0]),
                            Long::sum);
                }
            }
        }
        return nanos;
    }

    private void slowReads() throws IOException {
        try (Store store = newStore("slow", Config.DEFAULTS.with(Config.BLOCK_CACHE, "1M"), SLOW_READ)) {
            Volume volume = WriteLoad.filled(store, 1, 4 * GIB, false);
            Volume other = WriteLoad.filled(store, 2, GIB, false);
            WriteLoad single = new WriteLoad(volume, 512, 1);
            WriteLoad deep = new WriteLoad(volume, 512, DEPTH);
            double one = single.scatter(400);
            double many = deep.scatter(10_000);
            System.out.printf(
                    "With %d ms for a read, durable 512-byte writes a second: %.0f at depth 1, %.0f at depth %d (%.1f times)%n",
                    SLOW_READ.toMillis(), one, many, DEPTH, many / one);
            WriteLoad bystander = new WriteLoad(other, BLOCK, 1);
            long[] alone = latenciesDuring(bystander, () -> LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(2)));
            long[] beside = latenciesDuring(bystander, () -> deep.scatter(10_000));
            System.out.printf(
                    "Another volume's durable 4 KiB writes: %s alone; %s beside those%n",
                    describe(alone), describe(beside));
        }
    }

    private void snapshots() throws IOException {
        try (Store store = newStore("snapshots", Config.DEFAULTS, Duration.ZERO)) {
            WriteLoad dirtying = new WriteLoad(WriteLoad.filled(store, 1, 16 * GIB, true), BLOCK, DEPTH);
            WriteLoad bystander = new WriteLoad(WriteLoad.filled(store, 2, GIB, true), BLOCK, 1);
            System.out.println(
                    "Another volume's write-back writes, during a snapshot of 16 GiB with 100,000 unsaved writes");
            for (long snapshot = 10; snapshot < 10 + ROUNDS; snapshot++) {
                dirtying.scatter(100_000);
                StoreChange change = new StoreChange.Snapshot(Map.of(snapshot, 1L));
                System.out.println("  " + describe(latenciesDuring(bystander, () -> store.apply(change))));
            }
        }
    }

    /** Returns the latencies in microseconds, sorted. */
    private static long[] latenciesDuring(WriteLoad load, Background.Work meanwhile) throws IOException {
        LongStream.Builder micros = LongStream.builder();
        CompletableFuture<Void> other = Background.start(meanwhile);
        do {
            micros.add(Math.round(1e6 / load.scatter(1)));
        } while (!other.isDone());
        other.join();
        return micros.build().sorted().toArray();
    }

    private static String describe(long[] micros) {
        return "median %d, p99 %d, slowest %d us"
                .formatted(micros[micros.length / 2], micros[(int) (micros.length * 0.99)], micros[micros.length - 1]);
    }

    /** Returns the rate of random 4 KiB writes. They are enough for RocksDB to compact into its last level. */
    private double atSize(long gib) throws IOException {
        try (Store store = newStore("size-" + gib, Config.DEFAULTS, Duration.ZERO)) {
            System.err.println("Filling " + gib + " GiB...");
            WriteLoad load = new WriteLoad(WriteLoad.filled(store, 1, gib * GIB, true), BLOCK, DEPTH);
            long count = 20_000_000;
            load.scatter(count / 2);
            long bytesBefore = bytesWritten();
            Map<String, Long> cpuBefore = cpuNanosByThread();
            double rate = load.scatter(count);
            double metadata = (double) (bytesWritten() - bytesBefore) / count / BLOCK;
            cpuNanosByThread()
                    .forEach((thread, nanos) -> System.out.printf(
                            "  %s %.2f us", thread, (nanos - cpuBefore.getOrDefault(thread, 0L)) / 1e3 / count));
            System.gc();
            System.out.printf(
                    "%n%d GiB: %.0f writes a second; %.2f bytes written per byte, with the payload; %d MiB of heap in use%n",
                    gib,
                    rate,
                    1 + metadata,
                    (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) >> 20);
            return rate;
        }
    }

    /** By the whole machine, with the file system's own journal. */
    private long bytesWritten() {
        return 512
                * Long.parseLong(
                        Shell.run("sync; awk '{print $7}' /sys/dev/block/$(stat -c %Hd:%Ld \"$1\")/stat", folder));
    }
}
