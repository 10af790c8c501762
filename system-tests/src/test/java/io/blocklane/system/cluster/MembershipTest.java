package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.Tools;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.LogCapture;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import io.blocklane.system.nvme.RawNvmeHost;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Nodes come and go. */
@InjectsFaults
class MembershipTest {
    private static final byte[] DATA = Noise.bytes(1, 6 << 20);

    @TempDir
    Path directory;

    private final LogCapture log = new LogCapture();
    private TestCluster cluster;

    private void start(int nodes, UnaryOperator<Config> settings) throws IOException {
        cluster = new TestCluster(directory.resolve("cluster"), nodes, settings);
    }

    @AfterEach
    void stop() {
        log.close();
        if (cluster != null) {
            cluster.close();
        }
    }

    private void fill(String volume) throws IOException {
        cluster.cli().run("volume create " + volume + " --size 8M");
        try (Mount mount = cluster.mount(volume)) {
            Noise.write(mount, 0, DATA);
        }
    }

    private void assertHoldsItsData(String volume) throws IOException {
        try (Mount mount = cluster.mount(volume)) {
            assertThat(Noise.read(mount, 0, DATA.length)).isEqualTo(DATA);
        }
    }

    private void enrol(String command, String node) throws IOException {
        assertThat(cluster.cli().run("cluster " + command + " --out " + cluster.folder))
                .contains(node + "/blocklane.yaml");
        cluster.start(node);
    }

    @Test
    void fiveNodesHoldVolumesOnDifferentTriplesAndShareTheLeads() throws IOException {
        start(5, UnaryOperator.identity());
        List<String> volumes = List.of("a", "b", "c", "d", "e");
        volumes.forEach(volume -> cluster.cli().run("volume create " + volume + " --size 10G"));
        cluster.awaitWhole();

        assertThat(volumes.stream().map(cluster::holdersOf)).allMatch(holders -> holders.size() == 3);
        assertThat(volumes.stream().map(cluster::holdersOf).distinct()).hasSizeGreaterThanOrEqualTo(3);
        await().atMost(TestCluster.PATIENCE)
                .untilAsserted(() -> assertThat(cluster.view("n1").nodes())
                        .allMatch(node -> node.replicas() == 3 && node.leads() <= 2));
        String outsider = cluster.nodes().stream()
                .filter(node -> !cluster.holdersOf("a").contains(node))
                .findAny()
                .orElseThrow();
        cluster.cli(outsider).run("export create a --any-host");
        try (Mount mount = Mount.open(cluster.uri("a", outsider))) {
            Noise.write(mount, 0, DATA);
            assertThat(mount.rails()).hasSize(4);
        }
        assertThat(cluster.cli(outsider).volume("a").live()).isEqualTo(DATA.length);
    }

    @Test
    void aNewNodeIsFilledAtTheSetRateUnderLoadAndADrainedOneIsRemoved() throws IOException {
        start(3, config -> config.with(Config.FILL_RATE, "1M"));
        fill("data");
        cluster.cli().run("snapshot create data@s");
        assertThat(cluster.cli("n2").attempt("cluster remove n1").output())
                .contains("holds replicas", "drain it first");
        try (Mount mount = Mount.open(cluster.uri("data", "n1"))) {
            AtomicBoolean done = new AtomicBoolean();
            CompletableFuture<Void> load = Background.start(() -> {
                for (int i = 0; !done.get(); i++) {
                    Noise.write(mount, DATA.length, Noise.bytes(i, 4096));
                    assertThat(Noise.read(mount, DATA.length, 4096)).isEqualTo(Noise.bytes(i, 4096));
                }
            });
            enrol("add " + cluster.entry("n4"), "n4");
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> cluster.cli().attempt("cluster drain n1").status() == 0);

            await().atMost(TestCluster.PATIENCE)
                    .untilAsserted(() -> assertThat(
                                    cluster.cli("n2").attempt("cluster status").output())
                            .containsPattern("n4 \\(copying: [1-5](\\.\\d)? MiB of 6 MiB, \\d+ s left\\)"));
            cluster.cli("n2").run("cluster status --wait");
            // The node that was asked: another may hear of the move later.
            assertThat(cluster.view("n2").groups().get(1).members())
                    .extracting(ClusterView.MemberView::node)
                    .containsExactly("n2", "n3", "n4");
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> !Files.exists(cluster.dataOf("n1").resolve("groups/1")));
            cluster.cli("n2").run("cluster remove n1");
            await().atMost(TestCluster.PATIENCE)
                    .untilAsserted(() -> assertThat(
                                    cluster.cli("n1").attempt("cluster status").output())
                            .contains("n1 was removed from the cluster"));
            cluster.stop("n1");
            done.set(true);
            load.join();
        }
        assertHoldsItsData("data");
        cluster.assertReplicasAreIdentical();
    }

    /** A host that took the node for a single server would send it writes, which only that node could fence. */
    @Test
    void aRemovedNodeDoesNotPassForASingleServer() throws IOException {
        start(4, UnaryOperator.identity());
        cluster.cli().serve("data", "--size 4M");
        String nvme = await().atMost(TestCluster.PATIENCE)
                .until(
                        () -> cluster.cli("n4").export("data").nvmePaths().stream()
                                .filter(uri -> uri.contains("/" + cluster.address("n4") + ":"))
                                .findAny(),
                        Optional::isPresent)
                .orElseThrow();
        String iscsi = cluster.uri("data", "n4");
        await().atMost(TestCluster.PATIENCE)
                .until(() -> cluster.cli().attempt("cluster drain n4").status() == 0);
        try (RawNvmeHost host = RawNvmeHost.enabled(nvme)) {
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> cluster.cli().attempt("cluster remove n4").status() == 0);
            try {
                await().until(cluster.storageOf("n4").catalog()::isUnlisted);
            } catch (ConditionTimeoutException e) {
                Assumptions.abort("n4 was cut off before the entry of its removal reached it");
            }

            assertThat(host.anaState()).isNotEqualTo(LogPage.Ana.OPTIMIZED);
        }
        for (String uri : List.of(nvme, iscsi)) {
            assertThatThrownBy(() -> Mount.open(uri).close()).as(uri).isInstanceOf(IOException.class);
        }
    }

    @Test
    void aNodeThatLostItsDiskIsRefusedAndReplacedAtItsAddressAndARunningOneIsReplacedToo() throws IOException {
        start(3, UnaryOperator.identity());
        fill("data");
        cluster.stop("n3");
        Files.move(cluster.dataOf("n3"), directory.resolve("lost"));
        cluster.start("n3");
        await().atMost(TestCluster.PATIENCE)
                .untilAsserted(() -> assertThat(
                                cluster.cli("n3").attempt("cluster status").output())
                        .contains("does not have the data directory that it joined with"));
        assertThat(cluster.dataOf("n3").resolve("groups/0/log")).doesNotExist();
        // It knows of no target, which must not keep hosts from the other nodes.
        assertHoldsItsData("data");
        cluster.stop("n3");

        await().atMost(TestCluster.PATIENCE)
                .until(() -> !cluster.view("n1").nodes().get(2).up());
        enrol("replace n3 n03=" + cluster.address("n3"), "n03");
        cluster.cli("n1").run("cluster status --wait");
        enrol("replace n1 " + cluster.entry("n5"), "n5");
        cluster.cli("n2").run("cluster status --wait");
        cluster.stop("n1");

        assertThat(cluster.view("n2").nodes())
                .extracting(ClusterView.NodeView::name)
                .containsExactly("n03", "n2", "n5");
        assertHoldsItsData("data");
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void aNodeThatMissedEveryChangeOfVotersMakesAQuorumWithoutLosingWrites() throws IOException {
        start(3, UnaryOperator.identity());
        cluster.cli().run("volume create data --size 8M");
        cluster.awaitWhole();
        cluster.stop("n3");
        enrol("add " + cluster.entry("n4"), "n4");
        enrol("add " + cluster.entry("n5"), "n5");
        Cli newcomer = cluster.cli("n4");
        for (String old : List.of("n1", "n2")) {
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> newcomer.attempt("cluster drain " + old).status() == 0);
            await().atMost(TestCluster.PATIENCE)
                    .pollInterval(Duration.ofMillis(500))
                    .until(() -> newcomer.attempt("cluster remove " + old).status() == 0);
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> cluster.view("n4").groups().stream()
                            .flatMap(group -> group.members().stream())
                            .noneMatch(member -> member.node().equals(old)));
            cluster.stop(old);
        }
        try (Mount mount = cluster.mount("data")) {
            Noise.write(mount, 0, DATA);
        }
        cluster.stop("n5");
        Path config = cluster.folder.resolve("n3/blocklane.yaml");
        Files.writeString(
                config, Files.readString(config).replace("peers: [", "peers: [\"" + cluster.entry("n4") + "\", "));

        cluster.start("n3");

        await().atMost(TestCluster.PATIENCE)
                .until(() -> cluster.view("n3").nodes().stream()
                        .anyMatch(node -> node.name().equals("n5")));
        assertHoldsItsData("data");
        assertThat(log.warnings()).noneMatch(line -> line.contains("for good"));
        cluster.start("n5");
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void afterALostQuorumTheSurvivorGoesOnAndNewNodesRestoreTheReplicas() throws IOException {
        start(3, UnaryOperator.identity());
        fill("data");
        // Their size outweighs any difference in the nodes' free space, so they cannot both land on n1.
        cluster.cli().run("volume create solo --size 1T --replicas 1");
        cluster.cli().run("volume create lonely --size 1T --replicas 1");
        assertThat(cluster.cli("n1").attempt("cluster remove n2 n3 --force").output())
                .contains("'n2' is up");
        cluster.awaitWhole();
        cluster.close();
        cluster.start("n1");
        await().atMost(TestCluster.PATIENCE)
                .until(() -> cluster.view("n1").nodes().stream()
                                .filter(node -> node.problem() != null)
                                .count()
                        == 2);

        assertThat(cluster.cli()
                        .attempt("cluster replace n2 " + cluster.entry("n4") + " --out=" + cluster.folder)
                        .output())
                .contains("no leader");
        assertThat(cluster.cli().attempt("cluster remove n2 n3 --force").output())
                .contains("no other node has a replica");
        assertThat(log.warnings()).noneMatch(line -> line.contains("for good"));
        cluster.cli().run("cluster remove n2 n3 --force --delete-volumes");

        assertHoldsItsData("data");
        enrol("add " + cluster.entry("n4"), "n4");
        enrol("add " + cluster.entry("n5"), "n5");
        cluster.cli().run("cluster status --wait");
        assertThat(cluster.holdersOf("data")).containsExactly("n1", "n4", "n5");
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void aNodeOfAnotherClusterOrWithAnothersCertificateIsRefusedWithTheReason() throws IOException {
        start(3, UnaryOperator.identity());
        Path other = directory.resolve("other");
        Cli.execute("cluster", "init", "--out=" + other, cluster.entry("n1"), cluster.entry("n2"), cluster.entry("n3"));
        cluster.stop("n3");
        Config own = cluster.configOf(cluster.folder.resolve("n3"));
        BiFunction<Config, Path, Config> certified = (config, node) ->
                config.with(Config.NODE_CERTIFICATE, node + "/node.pem").with(Config.NODE_KEY, node + "/node.key");

        assertThatThrownBy(() -> new Server(certified.apply(own, other.resolve("n3")), MemoryFabric::new))
                .hasMessageContaining("from another cluster");
        assertThatThrownBy(() -> new Server(certified.apply(own, cluster.folder.resolve("n2")), MemoryFabric::new))
                .hasMessageContaining("that of node 'n2'");
        assertThatThrownBy(() -> new TestServer(cluster.dataOf("n3")))
                .hasMessageContaining("belongs to a node of a cluster");
        try (Server stranger = new Server(cluster.configOf(other.resolve("n3")), MemoryFabric::new)) {
            for (Cli cli : List.of(cluster.cli("n1"), new Cli(other.resolve("n3/data")))) {
                await().atMost(TestCluster.PATIENCE)
                        .untilAsserted(
                                () -> assertThat(cli.attempt("cluster status").output())
                                        .contains("its certificate is from another cluster"));
            }
        }
        assertThat(cluster.cli()
                        .attempt("cluster add " + cluster.entry("n4") + " --out " + other)
                        .output())
                .contains("is that of cluster");
        Tools.requirePrograms("curl");
        String call = "curl -sS --noproxy '*' --http2 -k https://$1:7461/ ";
        String certificate = call + "--cert $2/node.pem --key $2/node.key";
        assertThat(Shell.attempt(certificate, cluster.address("n1"), cluster.folder.resolve("n2"))
                        .status())
                .isZero();
        assertThat(Shell.attempt(call, cluster.address("n1")).status()).isNotZero();
        assertThat(Shell.attempt(certificate, cluster.address("n1"), other.resolve("n3"))
                        .status())
                .isNotZero();
        assertThat(cluster.cli("n1").attempt("status").output())
                .containsPattern("node 'n3' +its certificate is from another cluster");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "a=192.0.2.1 b=192.0.2.2 | from 3 to 32 nodes",
                "a=192.0.2.1 b=192.0.2.2 A=192.0.2.3 | repeats another",
                "a=192.0.2.1 b=192.0.2.2 c=192.0.2.2 | repeats another",
                "a=192.0.2.1 b=192.0.2.2 c=0.0.0.0 | not the address of one machine",
                "a=192.0.2.1 b=192.0.2.2 c=host | not an IP address",
                "a=192.0.2.1 b=192.0.2.2 ../c=192.0.2.3 | not a valid node name",
                "a=192.0.2.1 b=192.0.2.2 192.0.2.3 | write it like",
            })
    void initRefusesBadNodesAndWritesNothing(String nodes, String reason) {
        Shell.Result result = Cli.execute(("cluster init --out " + directory + " " + nodes).split(" ", -1));

        assertThat(result.output()).hasLineCount(1).contains(reason);
        assertThat(directory).isEmptyDirectory();
    }
}
