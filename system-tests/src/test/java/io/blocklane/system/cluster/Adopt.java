package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * Under load, upgrades a single server of an earlier release, adopts it, gives it three replicas and kills it. {@code
 * scripts/upgrade-test} runs it, once with the server also killed at each step of the adoption.
 */
public final class Adopt {
    private static final String FIRST = "n1";
    private static final List<String> SETTINGS = List.of("cluster.log-size: 1M", "store.reserve: 8M");
    private static final byte[] BASE = Noise.bytes(1, 4 << 20);
    private static final byte[] CHANGE = Noise.bytes(2, 1 << 20);
    private static final MountOptions HOST =
            MountOptions.defaults().withRailTimeout(Duration.ofSeconds(2)).withDeadline(ProcessCluster.PATIENCE);

    /** What appears in the data directory, step by step. */
    private static final List<String> STEPS = List.of(
            "adoption",
            "adoption/catalog",
            "adoption/plan",
            "groups/0",
            "groups/1",
            "groups/1/FORMAT",
            "node",
            "groups/1/log");

    private final ProcessCluster cluster;
    private final Path folder;
    private final Cli cli;

    private Adopt(ProcessCluster cluster) {
        this.cluster = cluster;
        folder = cluster.folder;
        cli = new Cli(cluster.dataOf(FIRST));
    }

    /** The arguments are a folder for the nodes, and the built tree of the release. */
    public static void main(String[] arguments) {
        for (boolean kills : List.of(false, true)) {
            HttpClient client =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
            try (ProcessCluster cluster =
                    new ProcessCluster(Path.of(arguments[0], kills ? "killed" : "plain"), client)) {
                new Adopt(cluster).run(Path.of(arguments[1]), kills);
            } catch (Exception | AssertionError e) {
                e.printStackTrace(System.out);
                System.exit(1);
            }
        }
        System.exit(0);
    }

    private void run(Path release, boolean kills) throws IOException {
        Path config = Files.createDirectories(folder.resolve(FIRST)).resolve("blocklane.yaml");
        String address = cluster.address(FIRST);
        Files.write(
                config,
                List.of("listen: " + address, "admin.listen: " + address, "srp.enabled: false", "iser.enabled: false"));
        Files.write(config, SETTINGS, StandardOpenOption.APPEND);
        cluster.install(FIRST, release);
        cluster.start(FIRST);
        String uri = serve(release, "disk --size " + Clients.VOLUME_SIZE);
        write(serve(release, "archive --size 4M"), BASE);
        runReleased(release, "snapshot create archive@old");
        write(serve(release, "clone --from archive@old"), CHANGE);
        runReleased(release, "snapshot create clone@own");

        try (Clients clients = new Clients(List.of(uri), HOST)) {
            clients.awaitProgress();
            runReleased(release, "snapshot create disk@released");
            step("the upgrade", clients, () -> {
                cluster.stop(List.of(FIRST));
                cluster.install(FIRST, Shell.PROJECT);
                cluster.start(FIRST);
            });
            step(kills ? "the adoption, with " + STEPS.size() + " kills" : "the adoption", clients, () -> adopt(kills));
            step("the replicas", clients, this::replicate);
            assertThat(cluster.leader()).isEqualTo(FIRST);
            step("the kill", clients, () -> cluster.kill(FIRST));
            assertContent(new Cli(cluster.dataOf("n2")));
            cluster.start(FIRST);
            cluster.awaitWhole();
            System.out.printf(
                    "%d operations have a linearizable history%n",
                    clients.finish().size());
        }
        cluster.awaitEqualDigests();
        cluster.assertReplicasAreIdentical();
        for (String node : NODES) {
            assertThat(cluster.log(node)).doesNotContain(ProcessCluster.DIVERGED);
        }
        assertThat(cli.dataDirectory().resolve("adoption")).doesNotExist();
        System.out.println("the snapshots and the clone are intact, and the replicas are identical");
    }

    private static void step(String name, Clients clients, Background.Work work) {
        clients.takeLongestWrite();
        Background.start(work).join();
        clients.awaitProgress();
        System.out.printf(
                "%s: the longest write took %d ms%n",
                name, clients.takeLongestWrite().toMillis());
    }

    private String runReleased(Path release, String command) {
        return Shell.run("\"$1\"/bin/blocklane $2 --data-dir \"$3\"", release, command, cli.dataDirectory());
    }

    private String serve(Path release, String volume) throws IOException {
        runReleased(release, "volume create " + volume);
        return Api.JSON
                .readTree(runReleased(release, "export create " + volume.split(" ", 2)[0] + " --any-host --json"))
                .at("/uris/iscsi")
                .asText();
    }

    private static void write(String uri, byte[] data) throws IOException {
        try (Mount mount = Mount.open(uri, HOST)) {
            Noise.write(mount, 0, data);
        }
    }

    private void adopt(boolean kills) throws IOException {
        CompletableFuture<Void> command = Background.start(() -> cli.run("cluster init --adopt --out="
                + folder.resolve("out") + " "
                + NODES.stream().map(node -> node + "=" + cluster.address(node)).collect(Collectors.joining(" "))));
        for (String step : kills ? STEPS : List.<String>of()) {
            Path sign = cli.dataDirectory().resolve(step);
            // A kill that came late may have let the server pass the next step too.
            await(step)
                    .atMost(ProcessCluster.PATIENCE)
                    .pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(1))
                    .pollInSameThread()
                    .until(() -> Files.exists(sign)
                            || (step.startsWith("adoption")
                                    && Files.exists(cli.dataDirectory().resolve("groups"))));
            cluster.kill(FIRST);
            cluster.launchServer(FIRST);
        }
        command.join();
    }

    private void replicate() throws IOException {
        for (String node : ProcessCluster.othersThan(FIRST)) {
            Files.move(folder.resolve("out").resolve(node), folder.resolve(node));
            Files.write(folder.resolve(node).resolve("blocklane.yaml"), SETTINGS, StandardOpenOption.APPEND);
        }
        cluster.start(ProcessCluster.othersThan(FIRST));
        cli.run("cluster status --wait");
        cli.run("volume set disk --replicas 3 --whole-group");
        cli.run("cluster status --wait");
    }

    private void assertContent(Cli survivor) throws IOException {
        byte[] changed = BASE.clone();
        System.arraycopy(CHANGE, 0, changed, 0, CHANGE.length);
        for (String name : List.of("archive", "archive@old", "clone", "clone@own")) {
            Path image = folder.resolve(name + ".img");
            survivor.run("image export " + name + " " + image);
            assertThat(image).hasBinaryContent(name.startsWith("clone") ? changed : BASE);
        }
    }
}
