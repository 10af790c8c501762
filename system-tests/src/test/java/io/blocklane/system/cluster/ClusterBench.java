package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Config;
import io.blocklane.system.Cli;
import io.blocklane.system.Shell;
import io.blocklane.system.bench.Spread;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** What replication costs. {@code scripts/bench} runs it. */
public final class ClusterBench {
    private static final long MIB = 1 << 20;
    private static final int SECONDS = 6;
    /** On two cores, three JVMs take this long to compile. */
    private static final int WARM_UP_SECONDS = 150;

    private static final int ROUNDS = 5;
    private static final int DEPTH = 32;

    private final Rack rack;

    private ClusterBench(Rack rack) {
        this.rack = rack;
    }

    /** The arguments are a folder, the part to run and, for the part {@code delay}, the built tree of a release. */
    public static void main(String[] arguments) throws IOException, GeneralSecurityException {
        // The default log would still have the 100 MiB.
        try (Rack rack =
                new Rack(Path.of(arguments[0]), arguments[1].equals("catch-up") ? "cluster.log-size: 16M" : "")) {
            ClusterBench bench = new ClusterBench(rack);
            switch (arguments[1]) {
                case "cluster" -> bench.speed();
                case "catch-up" -> bench.catchUp();
                default -> bench.delay(Path.of(arguments[2]));
            }
        }
    }

    private double bench(String uri, String options) throws IOException {
        Path result = rack.folder.resolve("result.json");
        Shell.Result run = Cli.execute(
                ("bench " + uri + " --force --output-format=json --output=" + result + " " + options).split(" ", -1));
        assertThat(run.status()).as(run.output()).isZero();
        JsonNode job = Api.JSON.readTree(result.toFile()).at("/jobs/0");
        Files.delete(result);
        return job.at("/read/iops").asDouble() + job.at("/write/iops").asDouble();
    }

    private double random(String uri, String direction, int seconds) throws IOException {
        return random(uri, direction, 4, DEPTH, seconds);
    }

    private double random(String uri, String direction, int kib, int depth, int seconds) throws IOException {
        return bench(
                uri,
                "--rw=rand" + direction + " --bs=" + kib + "k --iodepth=" + depth + " --time_based --runtime="
                        + seconds);
    }

    /** What has reached the disk that the nodes share, with what the page cache had yet to write. */
    private long bytesOnDisk() {
        return Long.parseLong(Shell.run(
                "sync -f \"$1\"; awk '{printf \"%.0f\", $7 * 512}' /sys/dev/block/$(stat -c %Hd:%Ld \"$1\")/stat",
                rack.folder));
    }

    private void printBytesPerByte(String uri, int kib) throws IOException {
        long before = bytesOnDisk();
        bench(uri, "--rw=randwrite --bs=" + kib + "k --iodepth=" + DEPTH + " --io_size=256m");
        System.out.printf(
                "%d KiB writes: each node writes %.2f bytes per byte%n",
                kib, (double) (bytesOnDisk() - before) / Rack.NODES.size() / (256 * MIB));
    }

    /** The release runs first, and is then upgraded in place. */
    private void delay(Path release) throws IOException {
        DelayLine.install(rack, Config.DEFAULTS.get(Config.CLUSTER_PORT), Duration.ofMillis(1));
        rack.installRelease(release);
        rack.start(Rack.NODES);
        String uri = rack.serve("disk", 256 * MIB).get(0);
        double[] before = largeWrites(uri);
        rack.stop(Rack.NODES);
        Rack.NODES.forEach(node -> rack.install(node, Shell.HOME));
        rack.start(Rack.NODES);
        rack.awaitWhole();
        double[] now = largeWrites(uri);
        print(
                "128 KiB writes, 1 ms each way: now, the release",
                IntStream.range(0, ROUNDS)
                        .mapToObj(i -> new double[] {now[i], before[i]})
                        .toList());
    }

    private double[] largeWrites(String uri) throws IOException {
        random(uri, "write", 128, DEPTH, WARM_UP_SECONDS / 2);
        double[] rates = new double[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            rates[round] = random(uri, "write", 128, DEPTH, SECONDS);
        }
        return rates;
    }

    private void speed() throws IOException {
        rack.start(Rack.NODES);
        String replicated = rack.serve("disk", 256 * MIB).get(0);
        String single = startSingleServer();
        List<Process> bare = startBareRatis();
        for (String uri : List.of(replicated, single)) {
            bench(uri, "--rw=write --bs=1m --iodepth=4");
            random(uri, "read", SECONDS);
        }
        random(replicated, "write", WARM_UP_SECONDS);
        commit(bare, WARM_UP_SECONDS, DEPTH);
        List<double[]> writes = new ArrayList<>();
        List<double[]> singles = new ArrayList<>();
        List<double[]> reads = new ArrayList<>();
        for (int round = 0; round < ROUNDS; round++) {
            writes.add(new double[] {random(replicated, "write", SECONDS), commit(bare, SECONDS, DEPTH)});
            singles.add(new double[] {
                1e6 / random(replicated, "write", 4, 1, SECONDS / 2), 1e6 / commit(bare, SECONDS / 2, 1)
            });
            reads.add(new double[] {random(replicated, "read", SECONDS / 2), random(single, "read", SECONDS / 2)});
        }
        print("4 KiB writes at depth 32: 3 replicas, bare Ratis", writes);
        print("4 KiB reads at depth 32: 3 replicas, single server", reads);
        print("Microseconds for one write: 3 replicas, bare Ratis", singles);
        printBytesPerByte(replicated, 4);
        printBytesPerByte(replicated, 128);
    }

    private static void print(String title, List<double[]> rounds) {
        Spread ratio = Spread.of(rounds.stream().mapToDouble(pair -> pair[0] / pair[1]));
        System.out.printf(
                "%-52s %7.0f %7.0f  ratio %.2f (%s)%n",
                title,
                Spread.of(rounds.stream().mapToDouble(pair -> pair[0])).median(),
                Spread.of(rounds.stream().mapToDouble(pair -> pair[1])).median(),
                ratio.median(),
                ratio.range("%.2f"));
    }

    private String startSingleServer() throws IOException {
        rack.plugIn("n4");
        Process server = rack.launch(
                "n4",
                "n4",
                "bin/blocklane",
                "serve",
                "--listen=" + rack.address("n4"),
                "--data-dir=" + rack.dataOf("n4"));
        assertThat(server.inputReader().lines().anyMatch(line -> line.startsWith("ready")))
                .isTrue();
        return Shell.run("""
                blocklane() { nsenter --net=/run/netns/n4 bin/blocklane "$@" --data-dir $data; }
                data=$1; blocklane volume create disk --size 256M > /dev/null
                blocklane export create disk --any-host | grep -o -m1 'iscsi://.*'""", rack.dataOf("n4"));
    }

    private List<Process> startBareRatis() throws IOException {
        List<Process> nodes = new ArrayList<>();
        for (String node : Rack.NODES) {
            nodes.add(rack.launch(
                    "bare-" + node,
                    node,
                    System.getProperty("java.home") + "/bin/java",
                    // As bin/blocklane does.
                    "-Djava.util.concurrent.ForkJoinPool.common.parallelism="
                            + Math.max(2, Runtime.getRuntime().availableProcessors() - 1),
                    "-cp",
                    System.getProperty("java.class.path"),
                    BareRatis.class.getName(),
                    node,
                    rack.folder.resolve("bare-" + node).toString()));
        }
        await().atMost(Rack.PATIENCE).until(() -> tell(nodes, 1, 1) > 0);
        return nodes;
    }

    private static double commit(List<Process> bare, int seconds, int depth) {
        return await().atMost(Rack.PATIENCE.plusSeconds(seconds))
                .until(() -> tell(bare, seconds, depth), rate -> rate > 0);
    }

    private static double tell(List<Process> bare, int seconds, int depth) throws IOException {
        double rate = 0;
        for (Process node : bare) {
            node.outputWriter().append(seconds + " " + depth + "\n").flush();
        }
        for (Process node : bare) {
            rate += Double.parseDouble(node.inputReader().readLine());
        }
        return rate;
    }

    private void catchUp() throws IOException {
        rack.start(Rack.NODES);
        long size = 4096 * MIB;
        List<String> uris = rack.serve("disk", size);
        bench(uris.get(0), "--rw=write --bs=1m --iodepth=4");
        rack.awaitWhole();
        String leader = rack.leader();
        String away = leader.equals("n3") ? "n2" : "n3";
        await().atMost(Rack.PATIENCE)
                .until(() ->
                        rack.view(leader).groups().get(1).members().stream().allMatch(member -> member.lag() == 0));
        rack.kill(List.of(away));
        String uri = uris.stream()
                .filter(path -> path.contains(rack.address(leader) + ":"))
                .findAny()
                .orElseThrow();
        try (Mount mount = Mount.open(uri)) {
            for (int i = 0; i < 16; i++) {
                mount.discard(i * MIB * 256, 8 * MIB);
            }
        }
        bench(uri, "--rw=randwrite --bs=4k --iodepth=32 --io_size=50m --randseed=1");
        rack.call(leader, "POST", "/snapshots", "{'names': ['disk@s']}", Object.class);
        bench(uri, "--rw=randwrite --bs=4k --iodepth=32 --io_size=50m --randseed=2");

        long before = rack.bytesReceivedBy(away);
        long start = System.nanoTime();
        rack.start(List.of(away));
        rack.awaitWhole();
        System.out.printf(
                "After 100 MiB of writes, the node received %.1f MiB on its link, and was whole %d s after its start%n",
                (double) (rack.bytesReceivedBy(away) - before) / MIB,
                TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start));
        assertThat(Files.readString(rack.folder.resolve(away + ".log")))
                .as("the log was purged")
                .containsPattern("Copying .* of group 1");
        rack.assertReplicasAreIdentical();
        System.out.println("The replicas are identical");
    }
}
