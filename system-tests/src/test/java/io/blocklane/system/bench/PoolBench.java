package io.blocklane.system.bench;

import io.blocklane.system.Background;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.pool.CheckedLoad;
import io.blocklane.system.pool.PoolCli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A server with several drives: see {@code scripts/bench pool}. */
public final class PoolBench {
    private static final int MIB = 1 << 20;
    private static final int RATE_MIB = 50;
    private static final int SECONDS = 4;
    private static final int ROUNDS = 3;
    private static final int IDLE_SECONDS = 30;
    private static final int SNAPSHOTS = 20;
    private static final int CLONES = 3;
    private static final Job READ = new Job("randread", 128, 32);
    private static final Job WRITE = new Job("write", 128, 32);

    private final Path folder;

    private PoolBench(Path folder) {
        this.folder = folder;
    }

    /** The arguments are a folder and the part to run. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        PoolBench bench = new PoolBench(Path.of(arguments[0]));
        switch (arguments[1]) {
            case "cost" -> bench.cost();
            case "scaling" -> bench.scaling();
            case "move" -> bench.move();
            case "footprint" -> bench.footprint();
            default -> throw new IllegalArgumentException(arguments[1]);
        }
    }

    /** Starts a server whose drives are named first, d1, d2 and so on. */
    private ServerProcess start(List<String> launcher, List<Path> drives, String settings) throws IOException {
        Path config = Files.writeString(
                Files.createTempFile(folder, "blocklane", ".yaml"),
                "store: {witness-dir: witness, " + settings + "}\n");
        ServerProcess server = new ServerProcess(
                launcher, drives.get(0), "--iscsi-port=0", "--srp-port=0", "--nvme-port=0", "--config=" + config);
        IntStream.range(1, drives.size()).forEach(i -> server.cli.run("drive add d" + i + " " + drives.get(i)));
        return server;
    }

    private List<Path> directories(String name, int count) {
        return IntStream.range(0, count).mapToObj(i -> folder.resolve(name + i)).toList();
    }

    /** What the drives' queues and a second copy cost, with all drives on one real disk. */
    private void cost() throws IOException {
        try (ServerProcess single = start(List.of(), directories("single", 1), "block-cache: 64M");
                ServerProcess pool = start(List.of(), directories("pool", 2), "block-cache: 64M")) {
            List<Target> targets = List.of(
                    Target.ofProcess("pool", pool.serve("lone", "--size 2G"), pool.pid()),
                    Target.ofProcess("one drive", single.serve("disk", "--size 2G"), single.pid()),
                    Target.ofProcess("mirror", pool.serve("mirror", "--size 2G --copies 2"), pool.pid()));
            targets.forEach(target -> Client.fill(target.address()));
            List<Job> jobs = List.of(
                    new Job("randwrite", 4, 1),
                    new Job("randwrite", 4, 32),
                    new Job("write", 1024, 8),
                    new Job("randread", 4, 32));
            new Comparison(
                            jobs.stream()
                                    .map(job -> new Comparison.Row(job, Client.OWN))
                                    .toList(),
                            targets)
                    .warmUp(2)
                    .run(2);
        }
    }

    private void scaling() throws IOException {
        try (SlowDrives drives = new SlowDrives(folder, 4, (long) RATE_MIB * MIB);
                ServerProcess server = start(
                        drives.launcher(),
                        IntStream.range(0, 4).mapToObj(drives::directory).toList(),
                        "block-cache: 1M, reserve: 8M")) {
            List<String> four = Stream.of("first", "d1", "d2", "d3")
                    .map(drive -> server.serve("on-" + drive, "--size 256M --drive " + drive))
                    .toList();
            List<String> mirror = List.of(server.serve("mirror", "--size 256M --copies 2"));
            Background.joinAll(
                    Stream.concat(four.stream(), mirror.stream()).map(uri -> Background.start(() -> Client.fill(uri))));
            System.out.printf(
                    "%nDrives of %d MiB/s each. Medians of %d rounds, and ratios to one drive within each round%n",
                    RATE_MIB, ROUNDS);
            for (Job job : List.of(READ, WRITE)) {
                List<List<Double>> rounds = new ArrayList<>();
                for (int round = 0; round < ROUNDS; round++) {
                    rounds.add(Stream.of(four.subList(0, 1), four, mirror)
                            .map(uris -> mibPerSecond(uris, job))
                            .toList());
                }
                List<String> names = List.of("one drive", "four drives", "a mirror");
                for (String name : names) {
                    int column = names.indexOf(name);
                    Spread ratio = Spread.of(rounds.stream().mapToDouble(round -> round.get(column) / round.get(0)));
                    System.out.printf(
                            "%-22s %-12s %4s MiB/s  %s (%s)%n",
                            job,
                            name,
                            Spread.of(rounds.stream().mapToDouble(round -> round.get(column)))
                                    .median("%.0f"),
                            ratio.median("%.2f"),
                            ratio.range("%.2f"));
                }
            }
        }
    }

    private static double mibPerSecond(List<String> uris, Job job) {
        DoubleAdder iops = new DoubleAdder();
        Background.joinAll(uris.stream()
                .map(uri -> Background.start(
                        () -> iops.add(Client.OWN.run(uri, job, SECONDS, 0).iops()))));
        return iops.sum() * job.kib() / 1024;
    }

    private void move() throws IOException, InterruptedException {
        List<Path> drives = directories("move", 2);
        try (ServerProcess server = start(List.of(), drives, "")) {
            PoolCli pool = new PoolCli(server.cli);
            String uri = server.serve("data", "--size 512M --drive first");
            Client.fill(uri);
            for (int i = 1; i <= SNAPSHOTS; i++) {
                Client.bench(uri, "--rw=randwrite --bs=16k --iodepth=32 --io_size=32m --randseed=" + i);
                server.cli.run("snapshot create data@" + i);
            }
            for (int i = 1; i <= CLONES; i++) {
                Client.bench(
                        server.serve("clone" + i, "--from data@" + 5 * i),
                        "--rw=randwrite --bs=16k --iodepth=32 --io_size=32m");
            }
            try (CheckedLoad load = new CheckedLoad(uri)) {
                TimeUnit.SECONDS.sleep(10);
                System.out.printf(
                        "%nWithout a move, the longest pause in 10 s is %d ms%n",
                        load.takeLongestPause().toMillis());
                for (int round = 0; round < ROUNDS; round++) {
                    String from = round % 2 == 0 ? "first" : "d1";
                    String to = round % 2 == 0 ? "d1" : "first";
                    long before = pool.drive(from).used();
                    long start = System.nanoTime();
                    server.cli.run("volume move data --drive " + to);
                    double seconds = (System.nanoTime() - start) / 1e9;
                    // The pauses count until the old copy has been deleted.
                    PoolCli.soon().until(() -> pool.drive(from).used() == 0);
                    TimeUnit.SECONDS.sleep(2);
                    System.out.printf(
                            "Moved %d MiB in %.1f s, with a longest pause of %d ms. It now takes %d MiB%n",
                            before / MIB,
                            seconds,
                            load.takeLongestPause().toMillis(),
                            pool.drive(to).used() / MIB);
                }
            }
        }
    }

    private void footprint() throws IOException, InterruptedException {
        System.out.println(
                "\nWith -Xmx256m and a block cache of 64 MiB, after eight mirrors or volumes have been loaded at once");
        for (int count : List.of(1, 8)) {
            try (ServerProcess server = start(
                    List.of("env", "BLOCKLANE_JAVA_OPTS=-Xmx256m"),
                    directories("of" + count + "-", count),
                    "block-cache: 64M")) {
                Background.joinAll(IntStream.range(0, 8)
                        .mapToObj(i -> server.serve("v" + i, "--size 256M --copies " + Math.min(2, count)))
                        .map(uri -> Background.start(() -> {
                            Client.fill(uri);
                            Client.bench(
                                    uri, "--rw=randrw --bssplit=4k/90:1m/10 --iodepth=32 --time_based --runtime=20");
                        })));
                String peak = Shell.run("awk '/VmHWM/ {print int($2 / 1024)}' /proc/$1/status", server.pid());
                // Until the last checkpoint and the last compilation are over.
                TimeUnit.SECONDS.sleep(IDLE_SECONDS + 10);
                ProcessHandle process = ProcessHandle.of(server.pid()).orElseThrow();
                double before = Target.cpuSecondsOf(process);
                TimeUnit.SECONDS.sleep(IDLE_SECONDS);
                System.out.printf(
                        "%d drives: peak memory %s MiB; idle at %.2f%% of a core%n",
                        count, peak, 100 * (Target.cpuSecondsOf(process) - before) / IDLE_SECONDS);
            }
        }
    }
}
