package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.internal.Direction;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.TaskFunction;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.LbaStatus;
import io.blocklane.internal.proto.scsi.Mode;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reports;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.proto.scsi.Verify;
import io.blocklane.internal.proto.scsi.WriteSame;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the conformance suite leaves out, or gets wrong. */
class ScsiCommandsTest {
    private static final int WRITE_EXCLUSIVE = 1;

    private TestServer server;
    private Cli cli;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        server = new TestServer(directory);
        cli = server.cli;
        cli.serve("disk", "--size 64M --write-back");
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    private RawIscsiInitiator login(String host, String volume) throws IOException {
        return new RawIscsiInitiator(server.fabric, cli.export(volume).uris().get("iscsi"), host).login();
    }

    @Test
    void aShortModeSenseStillGivesTheFullLength() throws IOException {
        Cdb all = Cdb.of(Opcode.MODE_SENSE_6).with(Mode.PAGE_CODE, Mode.ALL_PAGES);
        try (RawIscsiInitiator host = login("a", "disk")) {
            assertThat(Byte.toUnsignedInt(host.in(all.withCount(4), 4).good()[0]))
                    .isEqualTo(host.in(all.withCount(255), 255).good().length - 1);
        }
    }

    @Test
    void lbaStatusStartsAtTheBlockAskedForEvenInsideAPhysicalOne() throws IOException {
        Cdb status = Cdb.of(Opcode.SERVICE_ACTION_IN_16)
                .with(Cdb.SERVICE_ACTION, Opcode.GET_LBA_STATUS)
                .withLba(9)
                .withCount(56);
        try (RawIscsiInitiator host = login("a", "disk")) {
            host.write(16, Noise.bytes(1, 8192)).good();
            ByteBuffer reply = ByteBuffer.wrap(host.in(status, 56).good());

            assertThat(IntStream.range(0, 3)
                            .mapToObj(i -> reply.slice(
                                    LbaStatus.HEADER_SIZE + i * LbaStatus.DESCRIPTOR_SIZE, LbaStatus.DESCRIPTOR_SIZE))
                            .map(run ->
                                    LbaStatus.LBA.get(run) + (LbaStatus.DEALLOCATED.isSet(run) ? " hole" : " data")))
                    .containsExactly("9 hole", "16 data", "32 hole");
        }
    }

    @Test
    void writeSameWithUnmapStillWritesAPatternOtherThanZeros() throws IOException {
        byte[] pattern = Noise.bytes(1, 512);
        try (RawIscsiInitiator host = login("a", "disk")) {
            host.out(
                            Cdb.of(Opcode.WRITE_SAME_16)
                                    .with(WriteSame.UNMAP, 1)
                                    .withLba(3)
                                    .withCount(5000),
                            pattern)
                    .good();

            assertThat(host.read(5002, 1024).good()).isEqualTo(Arrays.copyOf(pattern, 1024));
        }
    }

    @Test
    void compareAndWriteLosesNoUpdateBetweenHosts() throws IOException {
        Cdb swap = Cdb.of(Opcode.COMPARE_AND_WRITE).withLba(1).with(Verify.COMPARED_BLOCKS, 1);
        IntStream.range(0, 4)
                .mapToObj(i -> CompletableFuture.runAsync(
                        () -> {
                            try (RawIscsiInitiator host = login("h" + i, "disk")) {
                                for (int wins = 0; wins < 100; ) {
                                    ByteBuffer data = ByteBuffer.allocate(1024)
                                            .put(host.read(1, 512).good());
                                    SenseData sense = host.out(
                                                    swap,
                                                    data.putInt(data.getInt(0) + 1)
                                                            .array())
                                            .sense();
                                    assertThat(sense == null || sense.is(Sense.MISCOMPARE_DURING_VERIFY))
                                            .isTrue();
                                    wins += sense == null ? 1 : 0;
                                }
                            } catch (IOException e) {
                                throw new UncheckedIOException(e);
                            }
                        },
                        task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);

        try (RawIscsiInitiator host = login("a", "disk")) {
            assertThat(ByteBuffer.wrap(host.read(1, 512).good()).getInt()).isEqualTo(400);
        }
    }

    @Test
    void aReservationOutlastsARestartAndBindsEveryTransport() throws IOException {
        try (RawIscsiInitiator holder = login("a", "disk")) {
            reserveOut(holder, Reserve.Out.REGISTER, 0, 0xA).good();
            reserveOut(holder, Reserve.Out.RESERVE, 0xA, 0).good();
        }
        server.restart();

        for (String uri : cli.export("disk").uris().values()) {
            try (Mount outsider = server.mount(uri, MountOptions.defaults())) {
                assertThatThrownBy(() -> Noise.write(outsider, 0, new byte[512]))
                        .hasMessageContaining("reservation conflict");
                Noise.read(outsider, 0, 512);
            }
        }
        try (RawIscsiInitiator holder = login("a", "disk")) {
            holder.write(0, new byte[512]).good();
        }
    }

    @Test
    void aPreemptedHostIsToldAndFencedOff() throws IOException {
        try (RawIscsiInitiator holder = login("a", "disk");
                RawIscsiInitiator rival = login("b", "disk")) {
            reserveOut(holder, Reserve.Out.REGISTER, 0, 0xA).good();
            reserveOut(holder, Reserve.Out.RESERVE, 0xA, 0).good();
            reserveOut(rival, Reserve.Out.REGISTER, 0, 0xB).good();
            holder.start(RawIscsiInitiator.writeCdb(0, 64 << 10), Direction.OUT, Noise.bytes(1, 64 << 10));
            Pdu readyToTransfer = holder.receive().header();

            reserveOut(rival, Reserve.Out.PREEMPT_AND_ABORT, 0xB, 0xA).good();
            holder.sendBurst(readyToTransfer, ByteBuffer.wrap(Noise.bytes(1, 64 << 10)));

            assertThat(holder.finish().status()).isEqualTo(ScsiStatus.TASK_ABORTED);
            assertThat(holder.write(0, new byte[512]).sense()).isEqualTo(Sense.REGISTRATIONS_PREEMPTED.data());
            assertThat(holder.write(0, new byte[512]).status()).isEqualTo(ScsiStatus.RESERVATION_CONFLICT);
            assertThat(cli.volume("disk").live()).isZero();
        }
    }

    private static RawIscsiInitiator.Outcome reserveOut(RawIscsiInitiator host, int action, long key, long actionKey)
            throws IOException {
        ByteBuffer list = ByteBuffer.allocate(Reserve.Out.LIST_SIZE);
        Reserve.Out.KEY.put(list, key);
        Reserve.Out.ACTION_KEY.put(list, actionKey);
        return host.out(
                Cdb.of(Opcode.PERSISTENT_RESERVE_OUT)
                        .with(Cdb.SERVICE_ACTION, action)
                        .with(Reserve.Out.TYPE, WRITE_EXCLUSIVE)
                        .with(Reserve.Out.LIST_LENGTH, list.limit()),
                list.array());
    }

    @Test
    void aCopyReachesOnlyWhatTheHostMayUse() throws IOException {
        byte[] data = Noise.bytes(1, 4096);
        cli.run("host create owner --iqn " + RawIscsiInitiator.iqn("owner"));
        cli.run("volume create private --size 1M");
        cli.run("export create private --host owner");
        String disk = cli.volume("disk").wwid();
        String hidden = cli.volume("private").wwid();
        try (RawIscsiInitiator owner = login("owner", "private");
                RawIscsiInitiator stranger = login("stranger", "disk")) {
            owner.write(0, data).good();
            SenseData unknown = copy(stranger, "6".repeat(32), disk, 0, 8).sense();

            assertThat(unknown).isEqualTo(Sense.COPY_TARGET_DEVICE_NOT_REACHABLE.data());
            assertThat(copy(stranger, hidden, disk, 0, 8).sense()).isEqualTo(unknown);
            assertThat(copy(stranger, disk, hidden, 0, 8).sense()).isEqualTo(unknown);
            assertThat(cli.volume("disk").live()).isZero();

            cli.run("export create private --any-host --read-only");
            assertThat(copy(stranger, disk, hidden, 0, 8).sense()).isEqualTo(Sense.WRITE_PROTECTED.data());
            copy(stranger, hidden, disk, 0, 8).good();
            assertThat(stranger.read(0, data.length).good()).isEqualTo(data);
        }
    }

    @Test
    void aLongCopyMayOverlapItself() throws IOException {
        byte[] data = Noise.bytes(1, 3 << 20);
        String disk = cli.volume("disk").wwid();
        try (Mount mount = Mount.open(cli.export("disk").uris().get("iscsi"));
                RawIscsiInitiator host = login("a", "disk")) {
            Noise.write(mount, 0, data);
            copy(host, disk, disk, 3, data.length / 512).good();

            assertThat(Noise.read(mount, 3 * 512, data.length)).isEqualTo(data);
        }
    }

    private static RawIscsiInitiator.Outcome copy(
            RawIscsiInitiator host, String from, String to, long toLba, int blocks) throws IOException {
        byte[] list = CopyList.of(from, to, toLba, blocks);
        return host.out(Cdb.of(Opcode.EXTENDED_COPY).withCount(list.length), list);
    }

    @Test
    void aResetIsAnsweredThoughItMeetsADyingConnection() throws IOException {
        cli.serve("durable", "--size 64M");
        try (RawIscsiInitiator resetter = login("b", "durable")) {
            for (int round = 0; round < 30; round++) {
                try (RawIscsiInitiator dying = login("a", "durable")) {
                    for (int i = 0; i < 100; i++) {
                        dying.start(RawIscsiInitiator.writeCdb(i * 16L, 8192), Direction.OUT, Noise.bytes(i, 8192));
                    }
                }
                for (int i = 0; i < 20; i++) {
                    assertThat(resetter.manage(TaskFunction.LOGICAL_UNIT_RESET, 0))
                            .isZero();
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aLongCommandStopsWritingOnceItsHostIsRevoked(boolean copy) throws IOException {
        cli.run("volume create second --size 64M");
        cli.run("export create second --any-host --target disk");
        try (RawIscsiInitiator host = login("a", copy ? "disk" : "second");
                Mount source = Mount.open(cli.export("disk").uris().get("iscsi"))) {
            Noise.write(source, 0, Noise.bytes(1, 16 << 20));
            cli.run("volume limit second --bandwidth 1M");
            byte[] list =
                    CopyList.of(cli.volume("disk").wwid(), cli.volume("second").wwid(), 0, 32768);
            host.start(
                    copy
                            ? Cdb.of(Opcode.EXTENDED_COPY).withCount(list.length)
                            : Cdb.of(Opcode.WRITE_SAME_16).withCount(32768),
                    Direction.OUT,
                    copy ? list : Noise.bytes(1, 512));
            await().until(() -> cli.volume("second").live() > 0);

            cli.run("export delete second");
            long written = cli.volume("second").live();
            cli.run("volume limit second --bandwidth 0");
            assertThat(host.finish().status()).isEqualTo(ScsiStatus.TASK_ABORTED);
            assertThat(cli.volume("second").live()).isEqualTo(written).isLessThan(16 << 20);
        }
    }

    @Test
    void aCopyThatWasHeldBackOverAResetIsRefused() throws IOException {
        byte[] list = CopyList.of(cli.volume("disk").wwid(), cli.volume("disk").wwid(), 8, 8);
        try (RawIscsiInitiator slow = login("a", "disk");
                RawIscsiInitiator resetter = login("b", "disk")) {
            List<Pdu> held = Stream.generate(() -> slow.request(Pdu.SCSI_COMMAND)
                            .with(Pdu.WRITE, true)
                            .with(Pdu.Word.EXPECTED_LENGTH, list.length)
                            .withCdb(Cdb.of(Opcode.EXTENDED_COPY).withCount(list.length)))
                    .limit(2)
                    .toList();
            resetter.manage(TaskFunction.LOGICAL_UNIT_RESET, 0);
            for (Pdu command : held) {
                assertThat(slow.exchange(command, list).header().getInt(Pdu.STATUS))
                        .isEqualTo(ScsiStatus.CHECK_CONDITION);
            }
        }
    }

    @Test
    void aHostThatMayOnlyReadCannotLiftAReservation() throws IOException {
        cli.run("host create reader --iqn " + RawIscsiInitiator.iqn("reader"));
        cli.run("export create disk --host reader --read-only");
        try (RawIscsiInitiator holder = login("a", "disk");
                RawIscsiInitiator rival = login("b", "disk");
                RawIscsiInitiator reader = login("reader", "disk")) {
            holder.run(Cdb.of(Opcode.RESERVE_6)).good();
            reader.manage(TaskFunction.LOGICAL_UNIT_RESET, 0);
            reader.manage(TaskFunction.TARGET_COLD_RESET, 0);
            assertThat(rival.write(0, new byte[512]).status()).isEqualTo(ScsiStatus.RESERVATION_CONFLICT);
            holder.write(0, new byte[512]).good();
        }
    }

    @Test
    void aNewLunIsAnnouncedAndARevokedOneIsGone() throws IOException {
        cli.run("volume create second --size 1M");
        try (RawIscsiInitiator host = login("a", "disk")) {
            cli.run("export create second --any-host --target disk");
            assertThat(host.read(0, 512).sense()).isEqualTo(Sense.REPORTED_LUNS_DATA_HAS_CHANGED.data());
            assertThat(host.in(Cdb.of(Opcode.REPORT_LUNS).withCount(64), 64).good())
                    .hasSize(8 + 2 * 8);

            cli.run("export delete disk");
            assertThat(host.read(0, 512).sense()).isEqualTo(Sense.LOGICAL_UNIT_NOT_SUPPORTED.data());
        }
    }

    /** ESXi asks for the administrative units, of which there are none. */
    @ParameterizedTest
    @CsvSource({"0x00, 1", "0x01, 0", "0x02, 1", "0x10, 0", "0x11, 1", "0x12, 0"})
    void reportLunsKnowsEverySelectionOfSpc4(int selection, int luns) throws IOException {
        try (RawIscsiInitiator host = login("a", "disk")) {
            Cdb report = Cdb.of(Opcode.REPORT_LUNS)
                    .with(Reports.Luns.SELECT, selection)
                    .withCount(64);

            assertThat(host.in(report, 64).good()).hasSize(8 + luns * 8);
        }
    }

    @Test
    void aRefusedCommandIsLoggedOnceHoweverOftenItComes() throws IOException {
        try (LogCapture log = new LogCapture();
                RawIscsiInitiator host = login("a", "disk")) {
            List<String> lines = log.lines();
            for (int i = 0; i < 50; i++) {
                host.in(
                        Cdb.of(Opcode.REPORT_LUNS)
                                .with(Reports.Luns.SELECT, 0x7F)
                                .withCount(64),
                        64);
            }

            assertThat(lines)
                    .filteredOn(line -> line.startsWith("Refused a command"))
                    .singleElement()
                    .asString()
                    .contains(RawIscsiInitiator.iqn("a"), "LUN 0", "CDB");
        }
    }
}
