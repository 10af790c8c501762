package io.blocklane.system.cluster;

import static org.awaitility.Awaitility.await;

import io.blocklane.system.Cli;
import io.blocklane.system.bench.Spread;
import io.blocklane.system.pool.CheckedLoad;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** How long hosts pause when a leader goes, and what many volumes cost. {@code scripts/bench} runs it. */
public final class FailoverBench {
    private static final int ROUNDS = 7;
    private static final Duration WARM_UP = Duration.ofSeconds(30);
    private static final int VOLUMES = 500;
    private static final int IDLE_SECONDS = 30;
    private static final int SETTLE_SECONDS = 150;
    private static final String VOLUME = "disk";

    private interface Step {
        void on(String leader) throws IOException;
    }

    private final ProcessCluster cluster;

    private FailoverBench(ProcessCluster cluster) {
        this.cluster = cluster;
    }

    /** The arguments are a folder, and {@code failover} or {@code many}. */
    public static void main(String[] arguments) throws IOException, GeneralSecurityException, InterruptedException {
        boolean many = arguments[1].equals("many");
        List<String> nodes = IntStream.rangeClosed(1, many ? 5 : 3)
                .mapToObj(number -> "n" + number)
                .toList();
        try (ProcessCluster cluster = new ProcessCluster(ProcessCluster.nextSubnet(), nodes, Path.of(arguments[0]))) {
            cluster.start(nodes);
            String uri = cluster.serve(VOLUME, 8 << 20).get(0);
            FailoverBench bench = new FailoverBench(cluster);
            if (many) {
                bench.createMany();
                bench.idle();
            }
            try (CheckedLoad load = new CheckedLoad(uri)) {
                bench.pauses("is killed", load, cluster::kill, cluster::start);
                if (!many) {
                    bench.pauses("is stopped", load, leader -> cluster.stop(List.of(leader)), cluster::start);
                    bench.pauses("falls silent", load, cluster::freeze, cluster::thaw);
                    bench.pauses(
                            "is stopped after half a minute", load, leader -> cluster.stop(List.of(leader)), leader -> {
                                cluster.start(leader);
                                await().pollDelay(WARM_UP)
                                        .atMost(WARM_UP.multipliedBy(2))
                                        .until(() -> true);
                            });
                }
            }
        }
    }

    private static void print(String what, List<Double> millis) {
        Spread spread = Spread.of(millis.stream().mapToDouble(Double::doubleValue));
        System.out.printf("%-56s median %5s ms (%s)%n", what, spread.median("%.0f"), spread.range("%.0f"));
    }

    private void pauses(String event, CheckedLoad load, Step fault, Step recovery)
            throws IOException, InterruptedException {
        List<Double> millis = new ArrayList<>();
        for (int round = 0; round < ROUNDS; round++) {
            new Cli(cluster.dataOf("n1")).run("cluster status --wait");
            // The faults would otherwise come at the same point between two heartbeats.
            TimeUnit.MILLISECONDS.sleep(1000 + 170L * round);
            String leader = cluster.leader();
            load.awaitProgress();
            var unused = load.takeLongestPause();
            fault.on(leader);
            load.awaitProgress();
            millis.add(load.takeLongestPause().toNanos() / 1e6);
            recovery.on(leader);
        }
        print("The pause when the leader " + event, millis);
    }

    private double millisFor(String node, String method, String body) throws IOException {
        long start = System.nanoTime();
        cluster.call(node, method, "/volumes", body, Object.class);
        return (System.nanoTime() - start) / 1e6;
    }

    private void createMany() throws IOException {
        List<Double> creates = new ArrayList<>();
        for (int i = 1; i < VOLUMES; i++) {
            creates.add(millisFor(
                    cluster.founders.get(i % cluster.founders.size()),
                    "POST",
                    "{'name': 'v" + i + "', 'size': 1073741824}"));
        }
        print("A create, of the last 100", creates.subList(creates.size() - 100, creates.size()));
        List<Double> listings = new ArrayList<>();
        for (String node : cluster.founders) {
            listings.add(millisFor(node, "GET", ""));
        }
        print("The first listing of " + VOLUMES + " volumes on each node", listings);
    }

    private double cpuSecondsOf(String node) {
        return ProcessHandle.of(cluster.pid(node))
                        .flatMap(process -> process.info().totalCpuDuration())
                        .orElseThrow()
                        .toNanos()
                / 1e9;
    }

    private void idle() throws InterruptedException {
        // The compiler works on the idle paths for minutes.
        TimeUnit.MINUTES.sleep(1);
        printIdle("An idle node, after a minute");
        TimeUnit.SECONDS.sleep(SETTLE_SECONDS);
        printIdle("An idle node, after four minutes");
    }

    private void printIdle(String what) throws InterruptedException {
        Map<String, Double> before =
                cluster.founders.stream().collect(Collectors.toMap(node -> node, this::cpuSecondsOf));
        TimeUnit.SECONDS.sleep(IDLE_SECONDS);
        Spread percent = Spread.of(cluster.founders.stream()
                .mapToDouble(node -> 100 * (cpuSecondsOf(node) - before.get(node)) / IDLE_SECONDS));
        System.out.printf("%-56s median %5s %% of a core (%s)%n", what, percent.median("%.1f"), percent.range("%.1f"));
    }
}
