package io.blocklane.system.csi;

import static io.blocklane.system.csi.CsiClient.BLOCK;
import static io.blocklane.system.csi.CsiClient.MIB;
import static io.blocklane.system.csi.CsiClient.assertRefused;
import static io.blocklane.system.csi.CsiClient.byId;
import static io.blocklane.system.csi.CsiClient.claim;
import static io.blocklane.system.csi.CsiClient.fileSystem;
import static io.blocklane.system.csi.CsiClient.in;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.csi.common.Ids;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.Route;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.wire.Wire;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.system.TestServer;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The controller service over gRPC, against a real server. The Java client stands in for the nodes. */
class ControllerTest {
    private static final String ONE = TestDriver.KEY.nodeId("worker1");
    private static final String TWO = TestDriver.KEY.nodeId("worker2");

    @TempDir
    Path folder;

    private TestServer server;
    private TestDriver driver;
    private CsiClient csi;

    @BeforeEach
    void start() throws IOException {
        server = new TestServer(folder.resolve("data"));
        driver = new TestDriver(server.cli, List.of(server.admin().url()), folder);
        csi = driver.client;
    }

    @AfterEach
    void stop() throws IOException {
        driver.close();
        server.close();
    }

    private static MountOptions loginOf(Map<String, String> grant) {
        InitiatorName name = InitiatorName.parse(grant.get(Route.INITIATOR)).orElseThrow();
        return MountOptions.defaults()
                .withInitiatorName(name.iqn())
                .withDhchap(TestDriver.KEY.dhchap(name).secret())
                .withDeadline(Duration.ofSeconds(2));
    }

    private Mount mount(Wire.Volume volume, MountOptions login) throws IOException {
        return server.mount(server.cli.export(volume.getId()).uris().get("nvme-tcp"), login);
    }

    private static ByteBuffer block(int seed) {
        return ByteBuffer.allocate(4096).putInt(0, seed);
    }

    private void write(Wire.Volume volume, int seed) throws IOException {
        try (Mount mount = mount(volume, loginOf(csi.grant(volume, ONE, BLOCK)))) {
            mount.write(MIB, block(seed));
        }
        csi.revoke(volume, ONE);
    }

    private int read(Wire.Volume volume) throws IOException {
        ByteBuffer bytes = block(-1);
        try (Mount mount = mount(volume, loginOf(csi.grant(volume, ONE, BLOCK)))) {
            mount.read(MIB, bytes);
        }
        csi.revoke(volume, ONE);
        return bytes.getInt(0);
    }

    @Test
    void aStorageClassShapesTheVolumeAndEveryCallCanBeRepeated() {
        Wire.CreateVolume.Builder request = claim("pvc-1", 20 * MIB + 1, fileSystem("ext4"))
                .putAllParameters(Map.of(
                        "Transport",
                        " NVMe/RDMA",
                        "iops",
                        "500",
                        "bandwidth",
                        "10Mi",
                        "label.tier",
                        "gold",
                        "csi.storage.k8s.io/pvc/name",
                        "data"));
        Wire.Volume volume = csi.create(request);
        assertThat(csi.create(request)).isEqualTo(volume);
        assertThat(volume.getContextMap()).containsEntry("transport", "nvme-rdma");
        Api.VolumeView stored = server.cli.volume("pvc-1");
        assertThat(stored.size()).isEqualTo(volume.getSize()).isEqualTo(20 * MIB + 4096);
        assertThat(stored.limits()).isEqualTo(new Api.Limits(500, 10 * MIB));
        assertThat(stored.labels()).containsEntry("tier", "gold").containsEntry("blocklane.io/claim", "data");
        assertRefused(GrpcStatus.ALREADY_EXISTS, "other settings", () -> csi.create(claim("pvc-1", 20 * MIB, BLOCK)));

        assertThat(csi.expand("pvc-1", 40 * MIB)).isEqualTo(40 * MIB);
        assertThat(csi.expand("pvc-1", 30 * MIB)).as("a late, smaller request").isEqualTo(40 * MIB);
        assertThat(csi.condition(volume).getAbnormal()).isFalse();
        assertThat(csi.grant(volume, ONE, BLOCK)).isEqualTo(csi.grant(volume, ONE, BLOCK));
        assertRefused(GrpcStatus.FAILED_PRECONDITION, "still exported", () -> csi.delete("pvc-1"));
        for (int repeat = 0; repeat < 2; repeat++) {
            csi.revoke(volume, ONE);
            csi.delete("pvc-1");
        }
        TestDriver.assertNothingIsLeft(server.cli);
    }

    @Test
    void aBadRequestNamesItsCauseAndLeavesNothing() {
        Map.of(
                        "replica=3",
                        "'replica' is unknown",
                        "transport=srp",
                        "not 'srp'",
                        "iops=3",
                        "at least 10 IOPS",
                        "bandwidth=fast",
                        "like 100Mi",
                        "replicas=3",
                        "need a cluster",
                        "lane=nope",
                        "there is no lane",
                        "lane=a&b",
                        "not the name of a lane")
                .forEach((parameter, cause) -> assertRefused(
                        GrpcStatus.INVALID_ARGUMENT,
                        cause,
                        () -> csi.create(claim("a", MIB, BLOCK)
                                .putParameters(
                                        parameter.split("=", 2)[0], parameter.split("=", 2)[1]))));
        assertRefused(
                GrpcStatus.INVALID_ARGUMENT, "ext4 or xfs", () -> csi.create(claim("a", MIB, fileSystem("btrfs"))));
        assertRefused(
                GrpcStatus.INVALID_ARGUMENT,
                "volumeMode Block",
                () -> csi.create(claim("a", MIB, in(Wire.Usage.Mode.MULTI_NODE_MULTI_WRITER, fileSystem("")))));
        assertRefused(GrpcStatus.OUT_OF_RANGE, "1 PiB", () -> csi.create(claim("a", Long.MAX_VALUE, BLOCK)));
        TestDriver.assertNothingIsLeft(server.cli);
    }

    @Test
    void anyNameMakesAVolumeOfItsOwnAndNoIdReachesAnother() {
        List<String> ids = Stream.of("a", "A", "../a", "a?force=true", "$(reboot)", "-rf", "é".repeat(64))
                .map(name -> csi.create(claim(name, MIB, BLOCK)).getId())
                .toList();
        assertThat(ids).doesNotHaveDuplicates().allMatch(id -> id.matches("[a-z0-9][a-z0-9-]*"));
        Stream.of("A", "../volumes/a", "a?force=true", "a/", "a@").forEach(csi::delete);
        assertThat(server.cli.json("volume list", Api.VolumeView[].class)).hasSameSizeAs(ids);

        server.cli.run("volume create precious --size 1M");
        assertRefused(GrpcStatus.PERMISSION_DENIED, "scope", () -> csi.create(claim("precious", MIB, BLOCK)));
        assertRefused(GrpcStatus.PERMISSION_DENIED, "scope", () -> csi.delete("precious"));
    }

    @Test
    void aSnapshotOutlivesItsVolume() throws IOException {
        Wire.Volume volume = csi.create(claim("a", 4 * MIB, BLOCK));
        write(volume, 1);
        Wire.Snapshot snapshot = csi.snapshot("a", "Monday");
        write(volume, 2);
        Wire.Volume clone = csi.create(
                claim("b", 0, BLOCK).setSource(Wire.Source.newBuilder().setVolume(byId("a"))));
        assertRefused(GrpcStatus.ALREADY_EXISTS, "has that name", () -> csi.snapshot("b", "Monday"));
        csi.delete("a");
        assertRefused(GrpcStatus.NOT_FOUND, "no volume", () -> csi.grant(volume, ONE, BLOCK));
        assertThat(csi.snapshot("a", "Monday")).isEqualTo(snapshot);

        Wire.CreateVolume.Builder restore =
                claim("c", 8 * MIB, BLOCK).setSource(Wire.Source.newBuilder().setSnapshot(byId(snapshot.getId())));
        Wire.Volume restored = csi.create(restore);
        csi.deleteSnapshot(snapshot.getId());
        assertThat(csi.create(restore)).isEqualTo(restored);
        assertThat(List.of(read(restored), read(clone))).containsExactly(1, 2);
        Stream.of("b", "c").forEach(csi::delete);
        TestDriver.assertNothingIsLeft(server.cli);
    }

    @Test
    void onlyTheNodeThatHasAVolumeCanWriteAndNeverAgainWithAnOldLogin() throws IOException {
        Wire.Volume volume = csi.create(claim("a", 4 * MIB, BLOCK));
        Map<String, String> first = csi.grant(volume, ONE, BLOCK);
        assertRefused(GrpcStatus.FAILED_PRECONDITION, "another node", () -> csi.grant(volume, TWO, BLOCK));
        assertRefused(
                GrpcStatus.NOT_FOUND,
                "BLOCKLANE_CSI_KEY",
                () -> csi.grant(volume, new SharedKey("another cluster's key").nodeId("worker1"), BLOCK));
        assertThatThrownBy(() -> mount(volume, MountOptions.defaults().withInitiatorName(first.get(Route.INITIATOR))))
                .as("a login without the secret")
                .isInstanceOf(IOException.class);
        try (Mount stale = mount(volume, loginOf(first))) {
            stale.write(MIB, block(1));
            csi.revoke(volume, ONE);
            csi.grant(volume, ONE, BLOCK);
            assertThatThrownBy(() -> stale.write(MIB, block(2))).isInstanceOf(IOException.class);
        }
        assertThat(read(volume)).isEqualTo(1);

        Wire.Usage shared = in(Wire.Usage.Mode.MULTI_NODE_READER_ONLY, BLOCK);
        Stream.of(ONE, TWO).forEach(node -> csi.grant(volume, node, shared));
        assertThat(server.cli.export("a").hosts()).hasSize(2).allMatch(Api.Grant::readOnly);
        csi.revoke(volume, "");
        csi.delete("a");
        TestDriver.assertNothingIsLeft(server.cli);
    }

    @Test
    void anOldNameComesBackNeitherByALateRequestNorByACatalogRestore() {
        Wire.Volume volume = csi.create(claim("a", MIB, BLOCK));
        String old = csi.grant(volume, ONE, BLOCK).get(Route.INITIATOR);
        server.cli.run("catalog backup " + folder.resolve("catalog"));
        csi.revoke(volume, ONE);

        server.cli.run("catalog restore " + folder.resolve("catalog"));
        assertThat(server.cli.volume("a").exported()).isFalse();

        server.cli.run("host create " + Ids.hostName("a", "worker1") + " --group scope.k8s --iqn " + old);
        assertThat(csi.grant(volume, ONE, BLOCK).get(Route.INITIATOR)).isNotEqualTo(old);
    }

    @Test
    void aSharedVolumeIsRefusedWhileOthersThanNodesHaveIt() {
        Wire.Usage shared = in(Wire.Usage.Mode.MULTI_NODE_MULTI_WRITER, BLOCK);
        Wire.Volume volume = csi.create(claim("a", MIB, shared));
        server.cli.run("export create a --any-host");

        assertRefused(GrpcStatus.FAILED_PRECONDITION, "another node or host", () -> csi.grant(volume, ONE, shared));
    }

    @Test
    void aVolumeWhoseCreationIsUnfinishedIsNotReported() throws IOException {
        Catalog catalog = server.storage().catalog();
        // The lock keeps the server from finishing the change in the background.
        synchronized (catalog) {
            catalog.record(new VolumeChanges.Create(
                    "a",
                    Catalog.newWwid(),
                    MIB,
                    512,
                    false,
                    null,
                    Placement.DEFAULT,
                    Map.of(
                            "blocklane.io/scope",
                            "k8s",
                            "blocklane.io/transport",
                            "nvme-tcp",
                            "blocklane.io/lane",
                            "default")));
            assertRefused(GrpcStatus.ABORTED, "still being made", () -> csi.create(claim("a", MIB, BLOCK)));
        }
        catalog.finishIntentsOf(0);
        assertThat(csi.create(claim("a", MIB, BLOCK)).getId()).isEqualTo("a");
    }

    @Test
    void theSnapshotsOfAScheduleGoWithTheirVolumeAlsoAfterAnInterruption() {
        csi.create(claim("a", MIB, BLOCK));
        server.cli.run("schedule create daily --volume a --every 1d --keep 2");
        server.cli.run("schedule run daily");
        server.cli.run("volume delete a --keep-snapshots");
        assertThat(server.cli.attempt("schedule run daily").output()).contains("there is no volume a");

        csi.delete("a");

        TestDriver.assertNothingIsLeft(server.cli);
    }

    @Test
    void aListingGoesOnAfterItsLastEntryIsDeleted() {
        Stream.of("a", "b", "c").forEach(name -> csi.create(claim(name, MIB, BLOCK)));
        Wire.VolumePage first = csi.call(
                "Controller/ListVolumes",
                Wire.ListVolumes.newBuilder().setLimit(2),
                Wire.VolumePage.getDefaultInstance());
        csi.delete("b");
        Wire.VolumePage last =
                csi.call("Controller/ListVolumes", Wire.ListVolumes.newBuilder().setToken(first.getNextToken()), first);
        assertThat(Stream.of(first, last)
                        .flatMap(page -> page.getEntriesList().stream())
                        .map(entry -> entry.getVolume().getId()))
                .containsExactly("a", "b", "c");
        assertThat(last.getNextToken()).isEmpty();
    }

    @Test
    void aServerThatIsDownLeavesTheOutcomeOpen() throws IOException {
        server.close();
        assertRefused(GrpcStatus.UNAVAILABLE, "cannot reach the server", () -> csi.create(claim("a", MIB, BLOCK)));
        assertRefused(
                GrpcStatus.UNAVAILABLE,
                "cannot reach the server",
                () -> csi.revoke(Wire.Volume.newBuilder().setId("a").build(), ONE));
        server.start();
    }
}
