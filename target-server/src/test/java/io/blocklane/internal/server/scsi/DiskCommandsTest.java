package io.blocklane.internal.server.scsi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.LbaStatus;
import io.blocklane.internal.proto.scsi.Mode;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reports;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.Verify;
import io.blocklane.internal.proto.scsi.WriteSame;
import io.blocklane.internal.server.catalog.AccessChanges;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.volume.VolumeIo;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.LoggerFactory;

/** The commands of a disk, where the conformance suite leaves something out or gets it wrong. */
class DiskCommandsTest extends ScsiFixture {
    @Test
    void aShortModeSenseStillGivesTheFullLength() throws LoginRefusedException {
        Cdb all = Cdb.of(Opcode.MODE_SENSE_6).with(Mode.PAGE_CODE, Mode.ALL_PAGES);
        DirectHost host = login("a");
        assertThat(Byte.toUnsignedInt(host.in(all.withCount(4), 4).good()[0]))
                .isEqualTo(host.in(all.withCount(255), 255).good().length - 1);
    }

    @Test
    void lbaStatusStartsAtTheBlockAskedForEvenInsideAPhysicalOne() throws LoginRefusedException {
        Cdb status = Cdb.of(Opcode.SERVICE_ACTION_IN_16)
                .with(Cdb.SERVICE_ACTION, Opcode.GET_LBA_STATUS)
                .withLba(9)
                .withCount(56);
        DirectHost host = login("a");
        host.write(16, noise(1, 8192)).good();
        ByteBuffer reply = ByteBuffer.wrap(host.in(status, 56).good());

        assertThat(IntStream.range(0, 3)
                        .mapToObj(i -> reply.slice(
                                LbaStatus.HEADER_SIZE + i * LbaStatus.DESCRIPTOR_SIZE, LbaStatus.DESCRIPTOR_SIZE))
                        .map(run -> LbaStatus.LBA.get(run)
                                + (LbaStatus.STATUS.get(run) == LbaStatus.IS_DEALLOCATED ? " hole" : " data")))
                .containsExactly("9 hole", "16 data", "32 hole");
    }

    @Test
    void writeSameWithUnmapStillWritesAPatternOtherThanZeros() throws LoginRefusedException {
        byte[] pattern = noise(1, 512);
        DirectHost host = login("a");
        host.out(
                        Cdb.of(Opcode.WRITE_SAME_16)
                                .with(WriteSame.UNMAP, 1)
                                .withLba(3)
                                .withCount(5000),
                        pattern)
                .good();

        assertThat(host.read(5002, 1024).good()).isEqualTo(Arrays.copyOf(pattern, 1024));
    }

    /** ESXi asks for the administrative units, of which there are none. */
    @ParameterizedTest
    @CsvSource({"0x00, 1", "0x01, 0", "0x02, 1", "0x10, 0", "0x11, 1", "0x12, 0"})
    void reportLunsKnowsEverySelectionOfSpc4(int selection, int luns) throws LoginRefusedException {
        DirectHost host = login("a");
        Cdb report =
                Cdb.of(Opcode.REPORT_LUNS).with(Reports.Luns.SELECT, selection).withCount(64);

        assertThat(host.in(report, 64).good()).hasSize(8 + luns * 8);
    }

    @ParameterizedTest
    @CsvSource({
        "DAMAGED, UNRECOVERED_READ_ERROR, DAMAGED",
        "NO_SPACE, SPACE_ALLOCATION_FAILED, NO_SPACE",
        "UNAVAILABLE, NOT_READY_MANUAL_INTERVENTION_REQUIRED, UNAVAILABLE"
    })
    void aVolumesFailureBecomesItsSenseCodeAndIsCounted(
            VolumeIo.Status status, Sense sense, TrafficCounters.Fault fault) throws LoginRefusedException {
        DirectHost host = login("a");
        store.forcedStatus = status;
        assertThat(host.write(0, SECTOR).sense()).isEqualTo(sense.data());
        assertThat(core.exports().activity().volumes())
                .singleElement()
                .matches(use -> use.traffic().failures(fault) == 1);
    }

    @Test
    void onlyACompareAndWriteInDoubtIsNotOfferedForARetry() throws LoginRefusedException {
        DirectHost host = login("a");
        store.forcedStatus = VolumeIo.Status.IN_DOUBT;
        assertThat(host.write(0, SECTOR).sense()).isEqualTo(Sense.ASYMMETRIC_ACCESS_STATE_TRANSITION.data());
        assertThat(host.out(Cdb.of(Opcode.COMPARE_AND_WRITE).with(Verify.COMPARED_BLOCKS, 1), new byte[1024])
                        .status())
                .isEqualTo(ScsiStatus.TASK_ABORTED);
    }

    @Test
    void aNewLunIsAnnouncedAndARevokedOneIsGone() throws LoginRefusedException {
        createVolume("second");
        DirectHost host = login("a");
        grant("second", null, false, catalog.state().exports().get("disk").target());
        assertThat(host.read(0, 512).sense()).isEqualTo(Sense.REPORTED_LUNS_DATA_HAS_CHANGED.data());
        assertThat(host.in(Cdb.of(Opcode.REPORT_LUNS).withCount(64), 64).good()).hasSize(8 + 2 * 8);

        apply(new AccessChanges.DeleteExport("disk"));
        assertThat(host.read(0, 512).sense()).isEqualTo(Sense.LOGICAL_UNIT_NOT_SUPPORTED.data());
    }

    @Test
    void aRefusedCommandIsLoggedOnceHoweverOftenItComes() throws LoginRefusedException {
        DirectHost host = login("a");
        Logger logger = (Logger) LoggerFactory.getLogger("io.blocklane.internal.server.scsi.core.RefusedCommandLog");
        ListAppender<ILoggingEvent> log = new ListAppender<>();
        log.start();
        logger.setLevel(Level.INFO);
        logger.addAppender(log);
        for (int i = 0; i < 50; i++) {
            host.in(Cdb.of(Opcode.REPORT_LUNS).with(Reports.Luns.SELECT, 0x7F).withCount(64), 64);
        }
        logger.detachAppender(log);

        assertThat(log.list)
                .map(ILoggingEvent::getFormattedMessage)
                .singleElement()
                .asString()
                .contains("Refused a command", iqn("a"), "LUN 0", "CDB");
    }

    @Test
    void aHostsLimitOfConnectionsDoesNotCountTheOneThatALoginReplaces() throws LoginRefusedException {
        login("a", 1, "disk");
        login("a", 2, "disk");
        assertThatThrownBy(() -> login("a", 3, "disk")).isInstanceOf(LoginRefusedException.OverLimit.class);
        login("a", 2, "disk").read(0, 512).good();
        login("b", 1, "disk").read(0, 512).good();
    }

    @Test
    void aTaskSetRefusesAnyThreadButItsPollers() throws LoginRefusedException {
        DirectHost host = login("a");
        assertThatThrownBy(
                        () -> CompletableFuture.runAsync(host.tasks::shutDown).join())
                .hasMessageContaining("only its poller thread");
    }
}
