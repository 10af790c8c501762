package io.blocklane.system.lab;

import static io.blocklane.system.csi.CsiClient.BLOCK;
import static io.blocklane.system.csi.CsiClient.MIB;
import static io.blocklane.system.csi.CsiClient.assertRefused;
import static io.blocklane.system.csi.CsiClient.byId;
import static io.blocklane.system.csi.CsiClient.claim;
import static io.blocklane.system.csi.CsiClient.fileSystem;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.csi.wire.Wire;
import io.blocklane.internal.server.config.Config;
import io.blocklane.system.Http;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.cluster.TestCluster;
import io.blocklane.system.csi.CsiClient;
import io.blocklane.system.csi.TestDriver;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The CSI driver's node service on Linux's own initiators. Only the newer kernel has NVMe authentication. */
@InLab
@Tag("new-kernel")
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class CsiNodeTest {
    private static ServerProcess server;
    private static TestDriver driver;
    private static Path folder;

    /** A volume on this node, with the paths that a kubelet would choose. Their spaces and quotes must stay text. */
    private record Claim(CsiClient csi, Wire.Volume volume, Wire.Usage usage) {
        static Claim of(CsiClient csi, String name, String transport, Wire.Usage usage) {
            return new Claim(
                    csi, csi.create(claim(name, 32 * MIB, usage).putParameters("transport", transport)), usage);
        }

        Path staging() {
            return folder.resolve(volume.getId() + " 'staged';");
        }

        Path target() {
            return folder.resolve(volume.getId() + " $(pod)");
        }

        void stage() {
            csi.stage(volume, csi.grant(volume, csi.nodeId(), usage), usage, staging());
        }

        void attach() {
            stage();
            csi.publish(volume, usage, staging(), target(), false);
        }

        void detach() {
            csi.unpublish(volume, target());
            csi.unstage(volume, staging());
            csi.revoke(volume, csi.nodeId());
        }

        Path data() {
            return usage.hasBlock() ? target() : target().resolve("file");
        }

        Shell.Result write() {
            return Shell.attempt("dd if=README.md of=\"$1\" bs=4k count=1 oflag=direct conv=fsync", data());
        }

        void assertHoldsWhatWasWritten() {
            Shell.run("cmp -n 4096 README.md \"$1\"", data());
        }

        long size() {
            return csi.statistics(volume, target()).getAmounts(0).getTotal();
        }
    }

    @BeforeAll
    static void start() throws IOException {
        folder = Files.createTempDirectory(Path.of("/run"), "csi");
        server = new ServerProcess(Lab.directoryOnDisk(), "--listen=" + Lab.ADDRESS);
        startDriver();
        Shell.run("start_iscsid");
    }

    private static void startDriver() throws IOException {
        driver = new TestDriver(
                server.cli,
                List.of(Http.of(server.cli.dataDirectory()).url()),
                Files.createTempDirectory(folder, "driver"));
    }

    @AfterAll
    static void stop() throws IOException {
        driver.close();
        server.close();
    }

    @AfterEach
    void nothingIsLeftOnTheNode() {
        assertThat(
                        Shell.run(
                                "cat /proc/mounts /sys/class/nvme/*/hostnqn /sys/class/iscsi_session/*/initiatorname || true; ls -R /etc/iscsi; ls /sys/block"))
                .doesNotContain(folder.toString(), "blocklane:csi", "blocklane-", "dm-");
    }

    @ParameterizedTest
    @CsvSource({"nvme-tcp,ext4", "nvme-rdma,xfs", "iscsi,block", "iser,ext4"})
    void stagesPublishesAndExpands(String transport, String form) {
        Claim claim = Claim.of(
                driver.client, "grow_" + transport, transport, form.equals("block") ? BLOCK : fileSystem(form));
        claim.attach();
        assertThat(claim.write().status()).isZero();
        claim.attach();

        long before = claim.size();
        long size = driver.client.expand(claim.volume.getId(), claim.volume.getSize() + 64 * MIB);
        assertThat(driver.client.expandOnNode(claim.volume, claim.target())).isEqualTo(size);
        assertThat(claim.size()).isGreaterThan(before + 48 * MIB);

        claim.detach();
        claim.attach();
        claim.assertHoldsWhatWasWritten();
        claim.detach();
        claim.detach();
        assertThat(claim.target()).doesNotExist();
    }

    @Test
    @Tag("long")
    void aLargerCloneMountsBesideItsOriginAndReadOnly() {
        Claim origin = Claim.of(driver.client, "origin", "nvme-tcp", fileSystem("xfs"));
        origin.attach();
        assertThat(origin.write().status()).isZero();
        Claim clone = new Claim(
                driver.client,
                driver.client.create(claim("clone", 512 * MIB, origin.usage)
                        .setSource(Wire.Source.newBuilder().setVolume(byId("origin")))),
                fileSystem(""));
        assertRefused(
                GrpcStatus.FAILED_PRECONDITION,
                "not staged",
                () -> driver.client.publish(clone.volume, clone.usage, clone.staging(), clone.target(), false));
        clone.stage();
        driver.client.publish(clone.volume, clone.usage, clone.staging(), clone.target(), true);

        clone.assertHoldsWhatWasWritten();
        assertThat(clone.write().output()).contains("Read-only file system");
        assertThat(clone.size()).isGreaterThan(origin.size() + 128 * MIB);
        clone.detach();
        origin.detach();
    }

    @Test
    void aDiskWithDataIsNeverFormatted() {
        Claim raw = Claim.of(driver.client, "raw", "nvme-tcp", BLOCK);
        raw.attach();
        Shell.run("dd if=README.md of=\"$1\" bs=4k seek=3000 count=1 oflag=direct", raw.target());
        assertRefused(
                GrpcStatus.FAILED_PRECONDITION,
                "holds data",
                new Claim(raw.csi, raw.volume, fileSystem("ext4"))::stage);
        Shell.run("cmp -n 4096 README.md \"$1\" 0 12000K; mkfs.ext4 -q \"$1\"", raw.target());
        assertRefused(
                GrpcStatus.FAILED_PRECONDITION,
                "holds 'ext4' and not xfs",
                new Claim(raw.csi, raw.volume, fileSystem("xfs"))::stage);
        raw.detach();
    }

    @Test
    @Tag("long")
    void aFormatThatWasInterruptedIsBegunAgain() {
        Claim claim = Claim.of(driver.client, "interrupted", "nvme-tcp", fileSystem("xfs"));
        // The real mkfs is killed at its sixth write. By then it has written a superblock that blkid accepts.
        Shell.run("""
                mv /usr/sbin/mkfs.xfs /usr/sbin/mkfs.real
                echo '#!/bin/sh
                exec strace -f -o /dev/null -e inject=pwrite64:signal=KILL:when=6 /usr/sbin/mkfs.real "$@"' >/usr/sbin/mkfs.xfs
                chmod +x /usr/sbin/mkfs.xfs""");
        try {
            assertRefused(GrpcStatus.UNAVAILABLE, "mkfs.xfs ended", claim::stage);
        } finally {
            Shell.run("mv /usr/sbin/mkfs.real /usr/sbin/mkfs.xfs");
        }
        claim.detach();
        claim.attach();
        assertThat(claim.write().status()).isZero();
        claim.detach();
    }

    @ParameterizedTest
    @ValueSource(strings = {"nvme-tcp", "iscsi"})
    @Tag("long")
    void aNodeThatWasCutOffNeverDeliversItsOldWrites(String transport) throws IOException {
        Claim claim = Claim.of(driver.client, "cut-" + transport, transport, fileSystem("ext4"));
        claim.attach();
        assertThat(claim.write().status()).isZero();
        Shell.run(
                "sync -f \"$1\"; cut_tcp $2",
                claim.target(),
                Lab.port(server.cli.export(claim.volume.getId()).uris().get(transport)));
        CompletableFuture<Shell.Result> late = CompletableFuture.supplyAsync(
                () -> Shell.attempt("dd if=/dev/zero of=\"$1\" bs=4k count=1 oflag=direct conv=notrunc", claim.data()));
        await().atMost(Duration.ofMinutes(2))
                .until(() -> driver.client
                        .statistics(claim.volume, claim.target())
                        .getCondition()
                        .getAbnormal());
        assertRefused(
                GrpcStatus.UNAVAILABLE, "last writes wait", () -> driver.client.unstage(claim.volume, claim.staging()));

        driver.client.revoke(claim.volume, driver.client.nodeId());
        driver.client.grant(claim.volume, driver.client.nodeId(), claim.usage);
        Shell.run("nft flush ruleset");
        assertThat(late.join().status()).isNotZero();

        driver.client.unpublish(claim.volume, claim.target());
        claim.attach();
        claim.assertHoldsWhatWasWritten();
        claim.detach();
    }

    @Test
    @Tag("long")
    void aReplicatedVolumeHasAPathToEveryNodeAndSurvivesItsLeader() throws IOException {
        // A node has one driver. This one would take the cluster's volumes for ones that the node has lost.
        driver.close();
        server.cli.run("token delete driver");
        Shell.run("start_multipathd 3602b10c0000000000000000000000000");
        try (TestCluster cluster = new TestCluster(
                Lab.directoryOnDisk().resolve("cluster"), 3, config -> config.with(Config.ELECTION_MILLIS, "4000"))) {
            await().atMost(TestCluster.PATIENCE).until(() -> cluster.view("n1").level() > 1);
            try (TestDriver own = new TestDriver(
                    cluster.cli(),
                    cluster.nodes().stream().map(cluster::url).toList(),
                    Files.createTempDirectory(folder, "cluster"))) {
                List<Claim> claims = Stream.of("nvme-tcp", "iscsi")
                        .map(transport -> Claim.of(own.client, "replicated-" + transport, transport, BLOCK))
                        .toList();
                for (Claim claim : claims) {
                    claim.attach();
                    assertThat(own.client
                                    .statistics(claim.volume, claim.target())
                                    .getCondition()
                                    .getText())
                            .isEqualTo("3 of 3 paths work");
                    own.client.expand(claim.volume.getId(), 48 * MIB);
                    assertThat(own.client.expandOnNode(claim.volume, claim.target()))
                            .isEqualTo(48 * MIB);
                }
                cluster.stop(cluster.leaderOf(claims.get(0).volume.getId()));
                for (Claim claim : claims) {
                    assertThat(claim.write().status()).isZero();
                    claim.assertHoldsWhatWasWritten();
                    await().atMost(TestCluster.PATIENCE)
                            .until(() -> own.client.condition(claim.volume).getAbnormal());
                    claim.detach();
                }
            }
        } finally {
            Shell.run("stop_multipathd");
            startDriver();
        }
    }
}
