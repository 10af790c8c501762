package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Config;
import io.blocklane.system.Cli;
import io.blocklane.system.Http;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.LogCapture;
import io.blocklane.system.Noise;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A node is away while the log is purged, and volumes are written, snapshotted, cloned, rolled back and deleted. */
@InjectsFaults
class CatchUpTest {
    private static final int MIB = 1 << 20;
    private static final int BLOCK = 4096;

    private final List<String> volumes = new ArrayList<>(List.of("base"));
    private final List<String> snapshots = new ArrayList<>();
    private final LogCapture log = new LogCapture();
    private TestCluster cluster;
    private int names;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        cluster = new TestCluster(directory, 3, config -> config.with(Config.LOG_SIZE, "1M"));
        cluster.cli().run("volume create base --size 32M");
        cluster.cli().run("volume create churn --size 1M --group-with base");
        try (Mount mount = cluster.mount("base")) {
            Noise.write(mount, 0, Noise.bytes(0, 32 * MIB));
        }
    }

    @AfterEach
    void stop() {
        cluster.close();
        log.close();
        assertThat(log.warnings()).noneMatch(line -> line.contains("a bug"));
    }

    private long copiedTo(String node) throws IOException {
        return Http.of(cluster.dataOf(node))
                .send("GET /metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith("blocklane_cluster_copied_bytes_total "))
                .mapToLong(line -> (long) Double.parseDouble(line.split(" ", 2)[1]))
                .sum();
    }

    /** Overwrites one MiB until the others' logs no longer reach back to the node's, and then starts it. */
    private void bringBack(String node) throws IOException {
        try (Mount mount = cluster.mount("churn")) {
            long last = segmentStarts(cluster.dataOf(cluster.leaderOf("base")).resolve("groups/1/log"))
                    .max()
                    .orElseThrow();
            await().atMost(TestCluster.PATIENCE)
                    .pollInterval(Duration.ofMillis(50))
                    .until(() -> {
                        Noise.write(mount, 0, Noise.bytes(++names, MIB));
                        for (String other : cluster.nodes()) {
                            if (segmentStarts(cluster.dataOf(other).resolve("groups/1/log"))
                                            .min()
                                            .orElse(0)
                                    <= last) {
                                return false;
                            }
                        }
                        return true;
                    });
        }
        cluster.start(node);
        await().atMost(TestCluster.PATIENCE).until(() -> copiedTo(node) > 0);
        cluster.awaitWhole();
    }

    private static LongStream segmentStarts(Path logs) {
        return Stream.of(logs.toFile().listFiles())
                .flatMap(group -> Stream.of(new File(group, "current").list()))
                .filter(name -> name.startsWith("log_"))
                .mapToLong(name -> Long.parseLong(name.replaceAll("\\D*(\\d+).*", "$1")));
    }

    @Test
    void itGetsOnlyWhatChangedAndClonesOfADeletedSnapshotStillShareTheirBlocks() throws IOException {
        String away = cluster.followerOf("base");
        cluster.awaitWhole();
        cluster.stop(away);
        Cli cli = cluster.cli();
        try (Mount mount = cluster.mount("base")) {
            IntStream.range(0, 256)
                    .mapToObj(i -> mount.writeAsync(i * 31L * BLOCK, ByteBuffer.wrap(Noise.bytes(i + 1, BLOCK))))
                    .toList()
                    .forEach(CompletableFuture::join);
            mount.discard(8 * MIB, 4 * MIB);
        }
        cli.run("snapshot create base@gold");
        IntStream.range(0, 3).forEach(i -> cli.run("volume create clone" + i + " --from base@gold"));
        cli.run("snapshot delete base@gold");

        try (SlowStart start = new SlowStart(away)) {
            bringBack(away);
            assertThat(start.wasDisturbed()).isFalse();
        }

        assertThat(copiedTo(away)).isBetween((long) MIB, 3L * MIB);
        await().atMost(TestCluster.PATIENCE)
                .untilAsserted(() -> assertThat(cluster.cli(away)
                                .json("space --local", Api.SpaceView.class)
                                .used())
                        .isLessThan(34 * MIB));
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void aNodeWhoseCatalogCannotBeOpenedGetsNoLeadAndTriesAgain() throws IOException {
        cluster.stop("n1");
        Path segment = cluster.dataOf("n1").resolve("groups/0/log/" + new UUID(1, 0) + "/current/log_0-999999");
        // A damaged segment would be cut off, but this one cannot be read at all.
        Files.createSymbolicLink(segment, Path.of("nowhere"));
        cluster.cli().run("export delete base");
        int earlier = log.lines().size();
        cluster.start("n1");
        await().atMost(TestCluster.PATIENCE)
                .until(() -> log.warnings().stream().anyMatch(line -> line.contains("group 0 is out of service")));
        // For balance, it would get the lead back by then.
        await().atMost(TestCluster.PATIENCE)
                .during(Duration.ofSeconds(8))
                .until(() -> cluster.view("n2").groups().get(1).leader() != null);
        assertThat(log.lines().stream().skip(earlier)).noneMatch(line -> line.contains("lead of group 1 to n1"));

        Files.delete(segment);

        cluster.assertReplicasAreIdentical();
    }

    @Test
    void anyHistoryLeavesTheReplicasIdentical() throws IOException {
        Random random = new Random(Long.getLong("seed", 1));
        for (int round = 0; round < Integer.getInteger("rounds", 2); round++) {
            String away = "n" + (1 + round % 3);
            change(random, 4);
            cluster.stop(away);
            change(random, 14);
            bringBack(away);
        }
        cluster.assertReplicasAreIdentical();
    }

    private void change(Random random, int count) throws IOException {
        Cli cli = cluster.cli();
        for (int i = 0; i < count; i++) {
            String volume = volumes.get(random.nextInt(volumes.size()));
            String snapshot = snapshots.isEmpty() ? null : snapshots.get(random.nextInt(snapshots.size()));
            scribble(volume, random);
            switch (random.nextInt(snapshot == null ? 3 : 8)) {
                case 0, 1 -> {
                    snapshots.add(volume + "@s" + ++names);
                    cli.run("snapshot create " + volume + "@s" + names);
                }
                case 2 -> cli.run("volume resize " + volume + " --force --size " + BLOCK * random.nextInt(256, 8192));
                case 3, 4 -> {
                    volumes.add("v" + ++names);
                    cli.run("volume create v" + names + " --from " + snapshot);
                }
                case 5 -> {
                    cli.attempt("export delete " + snapshot.split("@", 2)[0]);
                    cli.run("snapshot rollback " + snapshot);
                }
                case 6 -> {
                    snapshots.remove(snapshot);
                    cli.run("snapshot delete " + snapshot);
                }
                default -> {
                    if (!volume.equals("base")) {
                        volumes.remove(volume);
                        snapshots.removeIf(name -> name.startsWith(volume + "@"));
                        cli.run("volume delete --force " + volume);
                    }
                }
            }
        }
    }

    private void scribble(String volume, Random random) throws IOException {
        try (Mount mount = cluster.mount(volume)) {
            for (int i = 0; i < 6; i++) {
                int length = 512 * random.nextInt(1, 200);
                // The same few places, so that histories overlap.
                long offset = (random.nextBoolean() ? 0 : mount.size() - MIB)
                        + 512L * random.nextInt((MIB - length) / 512 + 1);
                if (i % 3 == 0) {
                    mount.discard(offset, length);
                } else {
                    Noise.write(mount, offset, Noise.bytes(random.nextLong(), length));
                }
            }
        }
    }
}
