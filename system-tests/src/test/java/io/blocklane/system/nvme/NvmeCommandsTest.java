package io.blocklane.system.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.client.Reservations;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.system.Noise;
import io.blocklane.system.TargetContract;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The NVMe commands, over real sockets. */
class NvmeCommandsTest extends TargetContract {
    private static final int BLOCK = RawNvmeHost.BLOCK;

    @Override
    protected String scheme() {
        return "nvme-tcp";
    }

    private static ByteBuffer fused(int opcode, long lba, int blocks) {
        ByteBuffer command = RawNvmeHost.range(opcode, lba, blocks);
        Sqe.FUSE.put(command, opcode == Io.COMPARE ? Sqe.FUSED_FIRST : Sqe.FUSED_SECOND);
        return command;
    }

    @Test
    void aReadThatArrivesWhileAFusedPairAwaitsItsDataDoesNotSplitThePair() throws IOException {
        byte[] old = Noise.bytes(1, BLOCK);
        byte[] fresh = Noise.bytes(2, BLOCK);
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            io.run(RawNvmeHost.range(Io.WRITE, 7, 1), old).expect(Status.SUCCESS);
            io.write(io.capsule(fused(Io.COMPARE, 7, 1), BLOCK));
            io.write(io.capsule(fused(Io.WRITE, 7, 1), BLOCK));
            RawNvmeQueue.Received forCompare = io.next();
            RawNvmeQueue.Received forWrite = io.next();
            io.write(io.dataFor(forWrite, 0, fresh));
            assertThat(RawNvmeHost.read(io, 7, 1)).isEqualTo(old);
            io.write(io.dataFor(forCompare, 0, old));
            io.answer().expect(Status.SUCCESS);
            io.answer().expect(Status.SUCCESS);
            assertThat(RawNvmeHost.read(io, 7, 1)).isEqualTo(fresh);
        }
    }

    @Test
    void aFusedPairThatCannotRunWritesNothingAndAnswersBothCommands() throws IOException {
        byte[] zeros = new byte[BLOCK];
        byte[] noise = Noise.bytes(3, BLOCK);
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            io.write(io.capsule(fused(Io.COMPARE, 16, 1), noise));
            io.run(fused(Io.WRITE, 16, 1), noise).expect(Status.COMPARE_FAILURE);
            io.answer().expect(Status.FAILED_FUSED_COMMAND);

            io.write(io.capsule(fused(Io.COMPARE, 16, 1), zeros));
            io.run(fused(Io.WRITE, 17, 1), noise).expect(Status.INVALID_FIELD);
            io.answer().expect(Status.FAILED_FUSED_COMMAND);

            io.write(io.capsule(fused(Io.COMPARE, 16, 2), new byte[2 * BLOCK]));
            io.run(fused(Io.WRITE, 16, 2), Noise.bytes(4, 2 * BLOCK)).expect(Status.ATOMIC_WRITE_UNIT_EXCEEDED);
            io.answer().expect(Status.FAILED_FUSED_COMMAND);

            io.write(io.capsule(fused(Io.COMPARE, 16, 1), zeros));
            io.run(Sqe.of(Io.FLUSH, 1), 0).expect(Status.MISSING_FUSED_COMMAND);
            io.answer().expect(Status.SUCCESS);
            io.run(fused(Io.WRITE, 16, 1), noise).expect(Status.MISSING_FUSED_COMMAND);
            assertThat(RawNvmeHost.read(io, 16, 2)).containsOnly(0);
        }
    }

    @Test
    void compareZeroAndDeallocateActOnExactlyTheirRanges() throws IOException {
        byte[] expected = Noise.bytes(5, 64 * BLOCK);
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            io.run(RawNvmeHost.range(Io.WRITE, 1000, 64), expected).expect(Status.SUCCESS);
            io.run(RawNvmeHost.range(Io.COMPARE, 1000, 64), expected).expect(Status.SUCCESS);
            io.run(RawNvmeHost.range(Io.WRITE_ZEROES, 1001, 9), 0).expect(Status.SUCCESS);
            io.run(RawNvmeHost.range(Io.COMPARE, 1000, 64), expected).expect(Status.COMPARE_FAILURE);
            Arrays.fill(expected, BLOCK, 10 * BLOCK, (byte) 0);

            manageDataset(io, false, 1000, 64).expect(Status.SUCCESS);
            manageDataset(io, true, 1000, 64, 1L << 40, 1).expect(Status.LBA_OUT_OF_RANGE);
            manageDataset(io, true, 1020, 1, 1030, 0, 1040, 17).expect(Status.SUCCESS);
            Arrays.fill(expected, 20 * BLOCK, 21 * BLOCK, (byte) 0);
            Arrays.fill(expected, 40 * BLOCK, 57 * BLOCK, (byte) 0);
            assertThat(RawNvmeHost.read(io, 1000, 64)).isEqualTo(expected);
        }
    }

    private static RawNvmeQueue.Answer manageDataset(RawNvmeQueue io, boolean deallocate, long... lbasAndBlocks)
            throws IOException {
        ByteBuffer command = Sqe.of(Io.DATASET_MANAGEMENT, 1);
        Io.Dataset.RANGES.put(command, lbasAndBlocks.length / 2 - 1);
        Io.Dataset.DEALLOCATE.put(command, deallocate);
        ByteBuffer list = ByteBuffer.allocate(lbasAndBlocks.length / 2 * Io.Dataset.RANGE_SIZE);
        for (int i = 0; i < lbasAndBlocks.length; i += 2) {
            ByteBuffer range = list.slice(i / 2 * Io.Dataset.RANGE_SIZE, Io.Dataset.RANGE_SIZE);
            Io.Dataset.RANGE_LBA.put(range, lbasAndBlocks[i]);
            Io.Dataset.RANGE_BLOCKS.put(range, lbasAndBlocks[i + 1]);
        }
        return io.run(command, list.array());
    }

    @Test
    void aFaultyCommandFailsAlone() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            io.run(RawNvmeHost.range(Io.READ, (64 << 20) / BLOCK - 1, 2), 2 * BLOCK)
                    .expect(Status.LBA_OUT_OF_RANGE);
            io.run(RawNvmeHost.range(Io.READ, -1, 2), 2 * BLOCK).expect(Status.LBA_OUT_OF_RANGE);
            io.run(RawNvmeHost.range(Io.READ, 0, 2), BLOCK).expect(Status.INVALID_DATA_LENGTH);
            io.run(RawNvmeHost.range(Io.WRITE, 0, 2), new byte[BLOCK]).expect(Status.INVALID_DATA_LENGTH);
            io.run(RawNvmeHost.range(Io.READ, 0, 4096), 4096 * BLOCK).expect(Status.INVALID_FIELD);
            io.run(RawNvmeHost.range(Io.READ, 0, 1), new byte[BLOCK]).expect(Status.INVALID_SGL_TYPE);
            io.run(Sqe.of(Io.FLUSH, 9), 0).expect(Status.INVALID_NAMESPACE);
            io.run(Sqe.of(0x7C, 1), 0).expect(Status.INVALID_OPCODE);
            assertThat(RawNvmeHost.read(io, 0, 2048)).hasSize(1 << 20);
        }
    }

    @Test
    void abortStopsAWriteThatHasNotRun() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            ByteBuffer write = RawNvmeHost.range(Io.WRITE, 2000, 1);
            io.write(io.capsule(write, BLOCK));
            RawNvmeQueue.Received request = io.next();
            ByteBuffer abort = Sqe.of(Admin.ABORT, 0);
            Admin.Abort.QUEUE_ID.put(abort, 1);
            Admin.Abort.COMMAND_ID.put(abort, Sqe.COMMAND_ID.get(write));
            assertThat(host.admin.run(abort, 0).expect(Status.SUCCESS).result()).isZero();
            io.write(io.dataFor(request, 0, Noise.bytes(6, BLOCK)));
            io.answer().expect(Status.ABORT_REQUESTED);
            assertThat(RawNvmeHost.read(io, 2000, 1)).containsOnly(0);
            assertThat(host.admin.run(abort, 0).expect(Status.SUCCESS).result()).isOne();
        }
    }

    @Test
    void aNamespaceHasAnNguidThatFollowsFromItsWwid() throws IOException {
        String wwid = server.cli.volume("disk").wwid();
        String nguid = wwid.substring(7, 23) + "02b10c" + "6" + wwid.substring(23);
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            assertThat(Identify.Namespace.NGUID.getHex(host.identify(Identify.NAMESPACE, 1)))
                    .isEqualTo(nguid);
            assertThat(Identify.Descriptor.NGUID.getHex(host.identify(Identify.DESCRIPTORS, 1)))
                    .isEqualTo(nguid);
            assertThat(RawNvmeQueue.bytesOf(host.identify(Identify.NAMESPACE, 200)))
                    .containsOnly(0);
        }
    }

    @Test
    void aChangeWhileItsNoticeIsMaskedIsReportedAfterTheLogIsRead() throws IOException {
        String growing = server.cli.serve("growing", "--size 1M").uris().get(scheme());
        try (RawNvmeHost host = RawNvmeHost.enabled(growing)) {
            host.setFeature(Admin.Feature.EVENT_CONFIGURATION, -1);
            server.cli.run("volume resize growing --size 2M");
            assertThat(host.nextEvent()).isEqualTo(LogPage.CHANGED_NAMESPACES);
            assertThat(Identify.Namespace.BLOCKS.get(host.identify(Identify.NAMESPACE, 1)))
                    .isEqualTo(4096);

            server.cli.run("volume create added --size 1M");
            server.cli.run("export create added --any-host --target growing --lun 4");
            host.admin.write(host.admin.capsule(Sqe.of(Admin.EVENT_REQUEST, 0), 0));
            // The masked event must not answer the request before this command is answered.
            ByteBuffer changed = host.log(LogPage.CHANGED_NAMESPACES, 0, 12);
            assertThat(IntStream.range(0, 3).map(i -> Identify.listEntry(i).getInt(changed)))
                    .containsExactly(1, 5, 0);
            assertThat(Admin.Event.LOG_PAGE.in(host.admin.answer().result())).isEqualTo(LogPage.CHANGED_NAMESPACES);
        }
    }

    @Test
    void theHealthLogCountsTheControllersCommands() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeHost.read(host.ioQueue(1), 0, 1500);
            ByteBuffer health = host.log(LogPage.HEALTH, 0, LogPage.Health.SIZE);
            assertThat(Stream.of(LogPage.Health.READS, LogPage.Health.UNITS_READ, LogPage.Health.WRITES)
                            .map(field -> field.get(health)))
                    .containsExactly(1L, 2L, 0L);
        }
    }

    @Test
    void aHolderThatReplacesItsKeyKeepsTheReservationUnderTheNewKeyAndAcrossARestart() throws IOException {
        Map<String, String> uris = server.cli.serve("held", "--size 1M").uris();
        try (RawNvmeHost host = RawNvmeHost.enabled(uris.get(scheme()))) {
            RawNvmeQueue io = host.ioQueue(1);
            RawNvmeHost.reserve(io, Io.RESERVATION_REGISTER, Io.Reservation.REGISTER, 0, 0xA)
                    .expect(Status.SUCCESS);
            RawNvmeHost.reserve(io, Io.RESERVATION_REGISTER, Io.Reservation.REGISTER, 0, 0xA)
                    .expect(Status.SUCCESS);
            RawNvmeHost.reserve(io, Io.RESERVATION_REGISTER, Io.Reservation.REGISTER, 0, 0xB)
                    .expect(Status.RESERVATION_CONFLICT);
            RawNvmeHost.reserve(io, Io.RESERVATION_ACQUIRE, Io.Reservation.ACQUIRE, 0xA, 0)
                    .expect(Status.SUCCESS);
            RawNvmeHost.reserve(io, Io.RESERVATION_REGISTER, Io.Reservation.REPLACE, 0xA, 0xB)
                    .expect(Status.SUCCESS);
        }
        server.restart();
        try (RawNvmeHost sameHost = RawNvmeHost.enabled(uris.get(scheme()));
                Mount other = Mount.open(uris.get(scheme()))) {
            assertThat(other.reservations().state().holder())
                    .contains(new Reservations.Holder(0xB, Reservations.Type.WRITE_EXCLUSIVE));
            RawNvmeQueue io = sameHost.ioQueue(1);
            io.run(RawNvmeHost.range(Io.WRITE, 0, 1), new byte[BLOCK]).expect(Status.SUCCESS);
            RawNvmeHost.reserve(io, Io.RESERVATION_RELEASE, Io.Reservation.RELEASE, 0xA, 0)
                    .expect(Status.RESERVATION_CONFLICT);
            RawNvmeHost.reserve(io, Io.RESERVATION_RELEASE, Io.Reservation.RELEASE, 0xB, 0)
                    .expect(Status.SUCCESS);
        }
    }

    @Test
    void aScsiHostAndAnNvmeHostFenceEachOther() throws IOException {
        Map<String, String> uris = server.cli.serve("contested", "--size 1M").uris();
        try (RawNvmeHost host = RawNvmeHost.enabled(uris.get(scheme()));
                Mount scsi = Mount.open(uris.get("iscsi"))) {
            RawNvmeQueue io = host.ioQueue(1);
            scsi.reservations().register(0x5);
            scsi.reservations().reserve(Reservations.Type.WRITE_EXCLUSIVE);
            io.run(RawNvmeHost.range(Io.WRITE, 0, 1), new byte[BLOCK]).expect(Status.RESERVATION_CONFLICT);

            RawNvmeHost.reserve(io, Io.RESERVATION_REGISTER, Io.Reservation.REGISTER, 0, 0xA)
                    .expect(Status.SUCCESS);
            RawNvmeHost.reserve(io, Io.RESERVATION_ACQUIRE, Io.Reservation.PREEMPT_AND_ABORT, 0xA, 0x5)
                    .expect(Status.SUCCESS);
            assertThatThrownBy(() -> scsi.write(0, ByteBuffer.allocate(BLOCK)))
                    .hasMessageContaining("reservation conflict");

            io.write(io.capsule(RawNvmeHost.range(Io.WRITE, 0, 1), BLOCK));
            RawNvmeQueue.Received request = io.next();
            scsi.reservations().register(0x5);
            scsi.reservations().preempt(0xA, Reservations.Type.WRITE_EXCLUSIVE);
            scsi.reservations().release();
            io.write(io.dataFor(request, 0, Noise.bytes(7, BLOCK)));
            io.answer().expect(Status.ABORTED_BY_PREEMPTION);
            assertThat(host.nextEvent()).isEqualTo(LogPage.RESERVATION_NOTICE);
            assertThat(LogPage.ReservationNotice.TYPE.get(
                            host.log(LogPage.RESERVATION_NOTICE, 0, LogPage.ReservationNotice.SIZE)))
                    .isEqualTo(LogPage.ReservationNotice.REGISTRATION_PREEMPTED);
            assertThat(server.cli.run("status")).contains("has volume 'contested' over both SCSI and NVMe");
        }
    }

    @Test
    void aVolumeIsNotRolledBackUnderAnNvmeHost() throws IOException {
        String attached = server.cli.serve("attached", "--size 1M").uris().get(scheme());
        server.cli.run("snapshot create attached@old");
        try (RawNvmeHost host = RawNvmeHost.enabled(attached)) {
            host.ioQueue(1);
            assertThat(server.cli.attempt("snapshot rollback attached@old").output())
                    .contains("is attached by '" + RawNvmeHost.NQN);
            assertThat(server.cli.json("status", Api.StatusView.class).connections())
                    .singleElement()
                    .matches(connection -> connection.transport().equals("nvme-tcp")
                            && connection.volumes().equals(List.of("attached")));
        }
    }
}
