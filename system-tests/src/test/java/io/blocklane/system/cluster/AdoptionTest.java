package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Reservations;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.iscsi.TextKeys;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A single server becomes node n1. */
class AdoptionTest {
    private static final int MIB = 1 << 20;
    private static final byte[] BASE = Noise.bytes(1, 4 * MIB);
    private static final byte[] CHANGE = Noise.bytes(2, 4096);
    private static final MountOptions HOST = MountOptions.defaults().withDeadline(TestCluster.PATIENCE);

    private Path directory;
    private TestCluster cluster;
    private Config single;
    private Cli cli;

    @BeforeEach
    void startSingleServer(@TempDir Path temporary) throws IOException {
        directory = temporary;
        cluster = new TestCluster(directory.resolve("cluster"), UnaryOperator.identity());
        single = Config.DEFAULTS
                .with(Config.DATA_DIR, directory.resolve("single").toString())
                .with(Config.WITNESS_DIR, directory.resolve("witness").toString())
                .with(Config.LISTEN, cluster.address("n1"))
                .with(Config.ADMIN_LISTEN, cluster.address("n1"))
                .with(Config.RESERVE, "8M")
                .with(Config.ELECTION_MILLIS, "500");
        cluster.start("n1", single);
        cli = cluster.cli("n1");
    }

    @AfterEach
    void stop() {
        cluster.close();
    }

    private String init(String... nodes) {
        return "cluster init --adopt --out=" + cluster.folder
                + Stream.of(nodes).map(node -> " " + node).collect(Collectors.joining());
    }

    private String init() {
        return init(cluster.entry("n1"), cluster.entry("n2"), cluster.entry("n3"));
    }

    private void startOthers() throws IOException {
        cluster.start("n2");
        cluster.start("n3");
        cluster.awaitWhole();
    }

    private Mount mount(String volume) throws IOException {
        return Mount.open(
                cluster.cli()
                        .json("export create " + volume + " --any-host", Api.ExportView.class)
                        .uris()
                        .get("iscsi"),
                HOST);
    }

    private void write(String volume, long offset, byte[] data) throws IOException {
        try (Mount mount = mount(volume)) {
            Noise.write(mount, offset, data);
        }
    }

    private byte[] read(String volume, long offset, int length) throws IOException {
        try (Mount mount = mount(volume)) {
            return Noise.read(mount, offset, length);
        }
    }

    @Test
    void itKeepsItsVolumesIdentitiesAndReservationsAndOutlivesItselfOnceItHasReplicas() throws IOException {
        Api.ExportView export = cli.serve("disk", "--size 8M --write-back");
        write("disk", 0, BASE);
        cli.run("snapshot create disk@first");
        cli.run("volume create clone --from disk@first");
        write("clone", 4 * MIB, CHANGE);
        cli.run("snapshot create disk@second");
        String wwid = cli.volume("disk").wwid();

        try (Mount host = mount("disk");
                Mount nvme = Mount.open(cli.export("clone").uris().get("nvme-tcp"), HOST)) {
            host.reservations().register(7);
            host.reservations().reserve(Reservations.Type.WRITE_EXCLUSIVE_REGISTRANTS_ONLY);

            assertThat(cli.run(init())).contains("n2/blocklane.yaml").doesNotContain("n1/blocklane.yaml");

            assertThat(Files.getPosixFilePermissions(cluster.dataOf("n1").resolve("node/node.key")))
                    .isEqualTo(PosixFilePermissions.fromString("rw-------"));
            Noise.write(host, 5 * MIB, CHANGE);
            assertThat(host.reservations().state().keys()).containsExactly(7L);
            assertThat(Noise.read(nvme, 4 * MIB, CHANGE.length)).isEqualTo(CHANGE);
            assertThat(cli.volume("disk").wwid()).isEqualTo(wwid);
            assertThat(cli.volume("disk").writeBack()).isFalse();
            assertThat(cli.export("disk").uris()).isEqualTo(export.uris());
            try (RawIscsiInitiator raw =
                    new RawIscsiInitiator(null, export.uris().get("iscsi"), "stranger")) {
                assertThat(raw.attemptLogin().keys()).containsEntry(TextKeys.PORTAL_GROUP, "1");
            }
            assertThatThrownBy(() -> write("disk", 0, CHANGE)).hasMessageContaining("reservation conflict");

            startOthers();
            cli.run("volume set disk --replicas 3 --whole-group");
            cluster.awaitWhole();
            assertThat(cluster.storageOf("n2").volumes().space().used()).isBetween(4L * MIB, 5L * MIB);
            // An idle host hears of the new nodes at its next keepalive.
            await().atMost(Duration.ofSeconds(20))
                    .untilAsserted(() -> assertThat(List.of(host.rails(), nvme.rails()))
                            .allSatisfy(rails -> assertThat(rails).hasSize(3)));
            cluster.stop("n1");

            Noise.write(host, 6 * MIB, CHANGE);
            assertThat(Noise.read(host, 5 * MIB, CHANGE.length)).isEqualTo(CHANGE);
            assertThat(Noise.read(nvme, 0, BASE.length)).isEqualTo(BASE);
        }
        cluster.start("n1", single);
        assertThat(read("disk@second", 0, BASE.length)).isEqualTo(BASE);
        assertThat(cli.attempt(init()).output()).contains("a node of a cluster already");
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void eachDriveBecomesAGroupAndTheConversionOutlastsAFailureAndAMissingDrive() throws IOException {
        for (String drive : List.of("d1", "d2", "empty")) {
            cli.run("drive add " + drive + " " + directory.resolve(drive));
        }
        for (String drive : List.of("first", "d1", "d2")) {
            cli.run("volume create on-" + drive + " --size 1M --drive " + drive);
            write("on-" + drive, 0, Noise.bytes(drive.hashCode(), MIB));
        }
        // The first drive's store cannot be moved while files have the groups' names.
        List<Path> obstacles = Stream.of("1", "2", "3")
                .map(cluster.dataOf("n1").resolve("groups")::resolve)
                .toList();
        cluster.beforeRestart = () -> {
            Files.createDirectory(cluster.dataOf("n1").resolve("groups"));
            for (Path obstacle : obstacles) {
                Files.createFile(obstacle);
            }
        };
        CompletableFuture<Void> command = Background.start(() -> cli.run(init()));

        await().atMost(TestCluster.PATIENCE).until(() -> cluster.hasFailedToRestart);
        assertThat(cli.attempt("check").output()).contains("partly converted");
        for (Path obstacle : obstacles) {
            Files.delete(obstacle);
        }
        Files.move(directory.resolve("d2"), directory.resolve("unmounted"));
        cluster.start("n1", single);
        command.join();

        assertThat(read("on-d1", 0, MIB)).isEqualTo(Noise.bytes("d1".hashCode(), MIB));
        assertThat(cluster.groupOf("on-d2").members().get(0).fault()).contains("d2, is not online");
        cluster.stop("n1");
        Files.move(directory.resolve("unmounted"), directory.resolve("d2"));
        cluster.start("n1", single);

        for (String drive : List.of("first", "d1", "d2")) {
            assertThat(read("on-" + drive, 0, MIB)).isEqualTo(Noise.bytes(drive.hashCode(), MIB));
            int group = cli.volume("on-" + drive).group();
            assertThat(cluster.storageOf("n1").drives().list())
                    .filteredOn(one -> one.groups().contains(group))
                    .extracting(Drives.Status::name)
                    .containsExactly(drive);
        }
        assertThat(cluster.storageOf("n1").drives().list())
                .hasSize(4)
                .allMatch(drive -> drive.state() == Drives.State.ONLINE);
        assertThat(directory.resolve("witness")).isEmptyDirectory();
    }

    @Test
    void aServerThatCannotBecomeANodeStaysAsItIsAndSaysWhy() throws IOException {
        cli.run("drive add d1 " + directory.resolve("d1"));
        assertRefused(init(cluster.entry("n1"), cluster.entry("n2")), "from 3 to 32 nodes");
        try (ServerSocket taken = new ServerSocket(
                Config.DEFAULTS.get(Config.CLUSTER_PORT), 1, InetAddress.getByName(cluster.address("n1")))) {
            assertRefused(init(), "cannot listen on");
        }

        cli.run("volume create mirror --size 1M --copies 2");
        assertRefused(init(), "--copies 1");
        cli.run("volume delete mirror --force");

        cli.serve("one", "--size 1M --drive first");
        cli.run("volume create two --size 1M --drive d1");
        cli.run("export create two --any-host --target one");
        assertRefused(init(), "LUNs of one target");
        cli.run("export delete two");

        cluster.beforeRestart = () -> cli.run("volume create late --size 1M --copies 2");
        assertRefused(init(), "has started again as it was, because 'late' is on two drives");
        write("late", 0, CHANGE);
    }

    private void assertRefused(String command, String reason) {
        Shell.Result result = cli.attempt(command);
        assertThat(result.status()).isNotZero();
        assertThat(result.output()).contains(reason);
        assertThat(cluster.folder.resolve("authority.key")).doesNotExist();
        assertThat(cluster.dataOf("n1").resolve("groups")).doesNotExist();
    }

    @Test
    void aNodeThatHasLostAllItsStoresDoesNotStartAsAnEmptyServer() throws IOException {
        cli.serve("disk", "--size 1M");
        cli.run(init());
        cluster.stop("n1");
        Shell.run("rm -r \"$1\"/groups", cluster.dataOf("n1"));

        cluster.start("n1", single);

        assertThat(cli.attempt("cluster status").output()).contains("as node n1 sees it");
    }
}
