package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Reservations;
import io.blocklane.client.ScsiException;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.scsi.CopyList;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Http;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.LogCapture;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Three nodes, which every test leaves running. */
@InjectsFaults
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ReplicatedVolumeTest {
    private static final int MIB = 1 << 20;
    private static final Cdb TEST_UNIT_READY = Cdb.of(Opcode.TEST_UNIT_READY);

    private final LogCapture log = new LogCapture();
    private TestCluster cluster;

    @BeforeAll
    void start(@TempDir Path directory) throws IOException {
        cluster = new TestCluster(directory);
    }

    @AfterEach
    void restartWhatWasStopped() throws IOException {
        for (String node : List.of("n1", "n2", "n3")) {
            if (!cluster.nodes().contains(node)) {
                cluster.start(node);
            }
        }
        cluster.awaitWhole();
    }

    @AfterAll
    void theReplicasEndIdentical() throws IOException {
        try (log;
                TestCluster closing = cluster) {
            cluster.assertReplicasAreIdentical();
        }
        assertThat(log.warnings()).noneMatch(line -> line.contains("a bug") || line.contains("unexpectedly"));
    }

    private RawIscsiInitiator login(String volume, String node, String host) throws IOException {
        return new RawIscsiInitiator(null, cluster.uri(volume, node), host).login();
    }

    /** The first answer that is not a unit attention. */
    private static RawIscsiInitiator.Outcome test(RawIscsiInitiator initiator) throws IOException {
        RawIscsiInitiator.Outcome outcome = initiator.run(TEST_UNIT_READY);
        return outcome.sense() != null && outcome.sense().key() == SenseData.UNIT_ATTENTION ? test(initiator) : outcome;
    }

    private void assertRefused(String command, String reason) {
        Shell.Result result = cluster.cli().attempt(command);
        assertThat(result.output()).hasLineCount(1).contains(reason);
        assertThat(result.status()).isNotZero();
    }

    @Test
    void anyNodeAnswersTheApiAndChangesFromAllAtOnceAreAllKept() {
        Background.joinAll(cluster.nodes().stream()
                .map(node -> Background.start(() -> IntStream.range(0, 4)
                        .forEach(i -> cluster.cli(node)
                                .run("host create " + node + "-" + i + " --iqn iqn.test:" + node + "-" + i)))));
        String token = cluster.cli("n1").run("token create shared");

        for (String node : cluster.nodes()) {
            assertThat(cluster.cli(node).run("host list").lines().filter(line -> line.matches("n\\d-\\d .*")))
                    .hasSize(12);
            assertThat(new Http(cluster.url(node), token).send("GET /metrics").body())
                    .contains(
                            "blocklane_cluster_node_up{node=\"n3\"} 1.0",
                            "blocklane_cluster_group_has_leader{group=\"0\"} 1.0");
        }
    }

    @Test
    void updatesOfOneHostOnTwoNodesAtOnceAreBothKept() {
        cluster.cli().run("host create both --iqn iqn.test:both-0");
        for (int round = 1; round <= 5; round++) {
            String iqn = "iqn.test:both-" + round;
            String network = "192.0.2." + round;

            Background.joinAll(Stream.of(
                    Background.start(() -> cluster.cli("n1").run("host update both --iqn " + iqn)),
                    Background.start(() -> cluster.cli("n2").run("host update both --network " + network))));

            assertThat(cluster.cli("n3").run("host show both")).contains(iqn, network);
        }
    }

    @Test
    void aRollbackIsRefusedWhileNoLeaderCanTellWhoIsAttached() throws IOException {
        byte[] later = Noise.bytes(1, 4096);
        cluster.cli().run("volume create lone --size 1M --replicas 1");
        cluster.cli().run("snapshot create lone@empty");
        try (Mount mount = cluster.mount("lone")) {
            Noise.write(mount, 0, later);
        }
        String holder = cluster.leaderOf("lone");

        cluster.stop(holder);
        assertRefused("snapshot rollback lone@empty", "cannot tell whether the volume is attached");
        cluster.start(holder);

        try (Mount mount = cluster.mount("lone")) {
            assertThat(Noise.read(mount, 0, later.length)).isEqualTo(later);
        }
        cluster.cli().run("volume delete lone --force");
    }

    @Test
    void anExportWarnsOfLoopbackOnceForAllNodes() {
        cluster.cli().run("volume create warned --size 1M");

        assertThat(cluster.cli().run("export create warned --any-host")).containsOnlyOnce("loopback only");
    }

    @Test
    void whatCannotSpanGroupsIsRefusedWithTheReason() throws IOException {
        Cli cli = cluster.cli();
        Api.ExportView three = cli.serve("three", "--size 1M");
        cli.serve("one", "--size 1M --replicas 1");
        cli.serve("beside", "--size 1M --group-with three");
        cli.run("snapshot create three@s beside@s");
        cli.run("volume create far --size 1M --group-with one");

        assertThat(cluster.holdersOf("one")).hasSize(1);
        assertThat(cli.json("volume create clone --from three@s", Api.VolumeView.class)
                        .group())
                .isEqualTo(cli.volume("three").group());
        cli.run("snapshot create three@t one@t");
        assertRefused("export create far --any-host --target three", "--group-with");
        assertRefused("volume create other --from three@s --group-with one", "starts in the group of its data");
        assertRefused("volume create other --size 1M --group-with one --replicas 3", "its number of replicas, 1");
        assertRefused("volume create other --size 1M --replicas 5", "5 replicas need as many");
        assertRefused("volume create other --size 1M --replicas 2", "1, 3 or 5");
        try (RawIscsiInitiator host = login("three", cluster.leaderOf("three"), "copier")) {
            test(host).good();
            for (String to : List.of("one", "beside")) {
                byte[] list =
                        CopyList.of(cli.volume("three").wwid(), cli.volume(to).wwid(), 0, 8);
                assertThat(host.out(Cdb.of(Opcode.EXTENDED_COPY).withCount(list.length), list)
                                .sense())
                        .isEqualTo(to.equals("one") ? Sense.COPY_TARGET_DEVICE_NOT_REACHABLE.data() : null);
            }
        }
        assertThat(log.warnings())
                .anyMatch(line -> line.contains("EXTENDED COPY") && line.contains("different groups"));
        assertThat(three.paths()).hasSize(3);
    }

    @Test
    void requestsOfAnyShapeThatShareABatchTakeEffectInOrder() throws IOException {
        int size = 16 * 4096 + 512;
        cluster.cli().run("volume create shapes --size " + size);
        byte[] expected = new byte[size];
        SplittableRandom random = new SplittableRandom(1);
        try (Mount mount = cluster.mount("shapes")) {
            mount.flush();
            for (int round = 0; round < 20; round++) {
                List<CompletableFuture<?>> sent = new ArrayList<>();
                // They never overlap, but many share a physical block.
                for (int offset = 0, length; offset < size; offset += length) {
                    length = Math.min(size - offset, 512 * random.nextInt(1, 20));
                    byte[] data = Noise.bytes(random.nextLong(), length);
                    switch (random.nextInt(4)) {
                        case 0 -> {
                            Arrays.fill(expected, offset, offset + length, (byte) 0);
                            sent.add(mount.discardAsync(offset, length));
                        }
                        case 1 -> {
                            boolean matches = random.nextBoolean();
                            ByteBuffer old = ByteBuffer.wrap(
                                    matches
                                            ? Arrays.copyOfRange(expected, offset, offset + 512)
                                            : Noise.bytes(-1, 512));
                            System.arraycopy(data, 0, expected, offset, matches ? 512 : 0);
                            sent.add(mount.compareAndWriteAsync(offset, old, ByteBuffer.wrap(data, 0, 512))
                                    .thenAccept(written -> assertThat(written).isEqualTo(matches)));
                        }
                        default -> {
                            System.arraycopy(data, 0, expected, offset, length);
                            sent.add(mount.writeAsync(offset, ByteBuffer.wrap(data)));
                        }
                    }
                }
                sent.forEach(CompletableFuture::join);
                assertThat(Noise.read(mount, 0, size)).isEqualTo(expected);
            }
        }
    }

    @Test
    void everyNodeShowsTheSameDiskAndAluaPointsToTheLeader() throws IOException {
        cluster.cli().serve("alua", "--size 1M");
        List<RawIscsiInitiator> paths = new ArrayList<>();
        for (String node : cluster.nodes()) {
            paths.add(login("alua", node, "alua"));
        }
        Cdb report = Cdb.of(Opcode.MAINTENANCE_IN)
                .with(Cdb.SERVICE_ACTION, Opcode.REPORT_TARGET_PORT_GROUPS)
                .withCount(128);
        await().atMost(TestCluster.PATIENCE).untilAsserted(() -> {
            int leader = cluster.nodes().indexOf(cluster.leaderOf("alua")) + 1;
            for (int node = 1; node <= 3; node++) {
                RawIscsiInitiator path = paths.get(node - 1);
                assertThat(test(path).sense())
                        .isEqualTo(node == leader ? null : Sense.TARGET_PORT_IN_STANDBY_STATE.data());
                assertThat(path.read(0, 512).status() == ScsiStatus.GOOD).isEqualTo(node == leader);
                assertThat(HexFormat.of().formatHex(path.in(report, 128).good()))
                        .isEqualTo("00000030"
                                + IntStream.rangeClosed(1, 3)
                                        .mapToObj(n -> "%02x8d%04x00000002%08x%08x"
                                                .formatted(n == leader ? 0 : 2, n, 2 * n + 1, 2 * n + 2))
                                        .collect(Collectors.joining()));
                Cdb identify = Cdb.of(Opcode.INQUIRY)
                        .with(Inquiry.EVPD, 1)
                        .with(Inquiry.PAGE_CODE, 0x83)
                        .with(Inquiry.ALLOCATION_LENGTH, 255);
                assertThat(HexFormat.of().formatHex(path.in(identify, 255).good()))
                        .contains(cluster.cli().volume("alua").wwid())
                        .endsWith("01140004%08x01150004%08x".formatted(2 * node + 1, node));
            }
        });
        for (RawIscsiInitiator path : paths) {
            path.close();
        }
    }

    @Test
    void snapshotsSizesRightsAndReservationsHoldAcrossAFailover() throws IOException {
        Cli cli = cluster.cli();
        cli.run("volume create kept --size 1M");
        Stream.of("owner", "rival", "former").forEach(host -> {
            cli.run("host create " + host + " --iqn iqn.test:" + host);
            cli.run("export create kept --host " + host);
        });
        // One URI, and that of a follower: the client finds the others.
        String follower = cluster.followerOf("kept");
        String uri = cluster.uri("kept", follower);
        Function<String, MountOptions> as = host -> MountOptions.defaults().withInitiatorName("iqn.test:" + host);
        byte[] first = Noise.bytes(1, 4096);
        byte[] second = Noise.bytes(2, 4096);
        try (Mount owner = Mount.open(uri, as.apply("owner"));
                Mount rival = Mount.open(uri, as.apply("rival"))) {
            Noise.write(owner, 0, first);
            cli.run("snapshot create kept@first");
            cli.run("volume resize kept --size 2M");
            cli.run("export delete kept --host former");
            owner.reservations().register(1);
            owner.reservations().reserve(Reservations.Type.WRITE_EXCLUSIVE_REGISTRANTS_ONLY);
            Noise.write(owner, 0, second);
            assertRefused("snapshot rollback kept@first", "is attached by");

            cluster.stop(cluster.leaderOf("kept"));

            assertThat(Noise.read(rival, 0, 4096)).isEqualTo(second);
            assertThatThrownBy(() -> rival.write(0, ByteBuffer.wrap(first)))
                    .isInstanceOfSatisfying(
                            ScsiException.class,
                            e -> assertThat(e.isReservationConflict()).isTrue());
            assertThat(owner.refreshSize()).isEqualTo(2 * MIB);
            assertThat(owner.compareAndWrite(0, ByteBuffer.wrap(second, 0, 512), ByteBuffer.allocate(512)))
                    .isTrue();
            assertThatThrownBy(() -> Mount.open(cluster.uri("kept", cluster.leaderOf("kept")), as.apply("former")))
                    .hasMessageContaining("refused");
            rival.reservations().register(2);
            rival.reservations().preempt(1, Reservations.Type.WRITE_EXCLUSIVE_REGISTRANTS_ONLY);
            assertThatThrownBy(() -> owner.write(0, ByteBuffer.wrap(first))).isInstanceOf(ScsiException.class);
        }
        cluster.cli().run("volume create twin --from kept@first");
        try (Mount twin = cluster.mount("twin")) {
            assertThat(Noise.read(twin, 0, 4096)).isEqualTo(first);
        }
    }

    @Test
    void writesThatTheNetworkHeldBackCannotLandOnceTheirNodeLeads() throws IOException {
        cluster.cli().serve("late", "--size 1M");
        String late = cluster.followerOf("late");
        byte[] newer = Noise.bytes(1, 4096);
        try (RawIscsiInitiator host = login("late", late, "late")) {
            // More than there are unit attentions to stop them.
            List<Pdu> held = Stream.generate(() -> host.request(Pdu.SCSI_COMMAND)
                            .with(Pdu.WRITE, true)
                            .with(Word.EXPECTED_LENGTH, 4096)
                            .withCdb(RawIscsiInitiator.writeCdb(0, 4096)))
                    .limit(8)
                    .toList();
            try (Mount mount = cluster.mount("late")) {
                Noise.write(mount, 0, newer);
            }
            // The lead goes to the only node that a host is logged in to.
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> cluster.leaderOf("late").equals(late));

            for (Pdu write : held) {
                assertThat(host.exchange(write, Noise.bytes(2, 4096)).header().getInt(Pdu.STATUS))
                        .isEqualTo(ScsiStatus.CHECK_CONDITION);
            }
            test(host).good();
            assertThat(host.read(0, 4096).good()).isEqualTo(newer);
            host.write(0, Noise.bytes(3, 4096)).good();
        }
    }

    @Test
    void withoutAQuorumAVolumeIsNotReadyAndTakesNothing() throws IOException {
        cluster.cli().serve("lonely", "--size 1M");
        byte[] data = Noise.bytes(1, 4096);
        try (Mount mount = cluster.mount("lonely")) {
            Noise.write(mount, 0, data);
        }
        String last = cluster.leaderOf("lonely");
        try (RawIscsiInitiator host = login("lonely", last, "lonely")) {
            for (String node : cluster.nodes()) {
                if (!node.equals(last)) {
                    cluster.stop(node);
                }
            }
            SenseData unavailable = Sense.TARGET_PORT_IN_UNAVAILABLE_STATE.data();
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> unavailable.equals(test(host).sense()));
            assertThat(host.read(0, 4096).sense()).isEqualTo(unavailable);
            assertThat(host.write(0, new byte[4096]).sense()).isEqualTo(unavailable);
        }
        assertRefused("host create nobody --iqn iqn.test:nobody", "has no leader");
        assertThat(cluster.cli().run("volume list")).containsPattern("lonely .*NOT READY");
        assertThat(new Http(cluster.url(last), null).send("GET /health").body()).contains("no_quorum");

        restartWhatWasStopped();
        try (Mount mount = cluster.mount("lonely")) {
            assertThat(Noise.read(mount, 0, 4096)).isEqualTo(data);
        }
    }

    @Test
    void aDamagedBlockIsMendedFromAReplicaByAReadAPartialWriteOrAScrub() throws IOException {
        Cli cli = cluster.cli();
        int group = cli.json("volume create rotting --size 1M", Api.VolumeView.class)
                .group();
        byte[] data = Noise.bytes(77, 3 * 4096);
        try (Mount mount = cluster.mount("rotting")) {
            Noise.write(mount, 0, data);
            cli.run("snapshot create rotting@s");
            String leader = cluster.leaderOf("rotting");
            String follower = cluster.followerOf("rotting");
            damage(leader, group, data, 0);
            damage(leader, group, data, 4096);
            damage(follower, group, data, 8192);

            mount.write(4096, ByteBuffer.wrap(data, 4096, 512));
            assertThat(Noise.read(mount, 0, data.length)).isEqualTo(data);
            assertThat(cluster.cli(follower).run("scrub start --local"))
                    .contains("damaged blocks: 1", "Repaired from other copies: 1", "rotting");
        }
        assertThat(log.warnings())
                .filteredOn(line -> line.startsWith("Repaired the block"))
                .hasSize(3);
    }

    private void damage(String node, int group, byte[] data, int offset) throws IOException {
        Path slots = cluster.dataOf(node).resolve("groups/" + group + "/slots/0000");
        String block = new String(data, offset, 4096, StandardCharsets.ISO_8859_1);
        int position = await().atMost(TestCluster.PATIENCE)
                .ignoreExceptions()
                .until(
                        () -> Files.readString(slots, StandardCharsets.ISO_8859_1)
                                .indexOf(block),
                        found -> found >= 0);
        try (FileChannel file = FileChannel.open(slots, StandardOpenOption.WRITE)) {
            file.write(ByteBuffer.allocate(64), position);
        }
    }

    @Test
    void atTheSpaceLimitWritesAreRefusedUntilADiscardMakesRoom() throws IOException {
        Cli cli = cluster.cli();
        cli.run("volume create hungry --size 64M");
        cli.run("space --limit "
                + (cli.json("space --local", Api.SpaceView.class).used() + 16 * MIB));
        try (Mount mount = cluster.mount("hungry")) {
            await().atMost(TestCluster.PATIENCE)
                    .untilAsserted(() -> assertThatThrownBy(() -> Noise.write(mount, 0, Noise.bytes(1, 32 * MIB)))
                            .hasMessageContaining("07/27/07"));
            await().atMost(TestCluster.PATIENCE).untilAsserted(() -> {
                assertThat(new Http(cluster.url("n1"), null).send("GET /health").body())
                        .contains("group_full");
                assertThat(cli.attempt("cluster status").output()).containsPattern(", full .*hungry");
            });
            mount.discard(0, 64 * MIB);
            await().atMost(TestCluster.PATIENCE)
                    .ignoreExceptions()
                    .untilAsserted(() -> Noise.write(mount, 0, Noise.bytes(2, 4096)));
            assertThat(Noise.read(mount, 0, 4096)).isEqualTo(Noise.bytes(2, 4096));
        } finally {
            cli.run("space --limit 0");
        }
    }

    @Test
    void aSingleServersVolumeMovesInWithItsSnapshotsAndIdentityThroughAnyNode(@TempDir Path directory)
            throws IOException {
        byte[] data = Noise.bytes(5, 3 * MIB);
        Api.ExportView before;
        String wwid;
        try (TestServer single = new TestServer(directory.resolve("single"))) {
            before = single.cli.serve("moved", "--size 8M --write-back");
            wwid = single.cli.volume("moved").wwid();
            assertThat(single.cli
                            .attempt("volume create more --size 1M --replicas 3")
                            .output())
                    .contains("need a cluster");
            try (Mount mount = Mount.open(before.uris().get("iscsi"))) {
                Noise.write(mount, 0, Noise.bytes(4, 4 * MIB));
                single.cli.run("snapshot create moved@early");
                Noise.write(mount, 0, data);
                mount.discard(3 * MIB, MIB);
                single.cli.run("snapshot create moved@last");
            }
            single.cli.run("backup create moved@early " + directory.resolve("full"));
            single.cli.run("backup create moved@last --since early " + directory.resolve("rest"));
            single.cli.run("catalog backup " + directory.resolve("catalog"));
        }
        cluster.cli().run("backup restore moved --replicas 3 " + directory.resolve("full"));
        Cli follower = cluster.cli(cluster.followerOf("moved"));
        follower.run("backup restore moved " + directory.resolve("rest"));
        follower.run("catalog restore " + directory.resolve("catalog"));

        assertThat(follower.volume("moved"))
                .extracting(
                        Api.VolumeView::wwid,
                        Api.VolumeView::replicas,
                        Api.VolumeView::writeBack,
                        Api.VolumeView::snapshots)
                .containsExactly(wwid, 3, false, 2);
        assertThat(follower.export("moved").iqn()).isEqualTo(before.iqn());
        follower.run("image export moved " + directory.resolve("image"));
        assertThat(directory.resolve("image")).hasBinaryContent(Arrays.copyOf(data, 8 * MIB));
    }
}
