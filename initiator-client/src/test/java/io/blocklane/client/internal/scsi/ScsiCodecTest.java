package io.blocklane.client.internal.scsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.ScsiException;
import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.Unmap;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScsiCodecTest {
    private final ScsiCodec codec = new ScsiCodec(4096);

    private ScsiCommand encode(Operation operation) {
        return codec.encode(new Command(operation, 3L << 40, 8192, CommandData.of(ByteBuffer.allocate(8192)), null));
    }

    @Test
    void offsetsAndLengthsBecomeBlocks() {
        ScsiCommand write = encode(Operation.WRITE);
        assertThat(List.of(write.cdb.opcode(), write.cdb.lba(), write.cdb.count(), write.direction))
                .containsExactly(Opcode.WRITE_16, 3L << 28, 2L, Direction.OUT);

        ByteBuffer range = encode(Operation.DISCARD).memory.slice(Unmap.HEADER_SIZE, Unmap.DESCRIPTOR_SIZE);
        assertThat(List.of(Unmap.LBA.get(range), Unmap.BLOCKS.get(range))).containsExactly(3L << 28, 2L);
    }

    @ParameterizedTest
    @CsvSource({
        "TARGET_PORT_IN_STANDBY_STATE, TRY_ANOTHER_PATH, NONE",
        "ASYMMETRIC_ACCESS_STATE_CHANGED, RETRY, LEADER_CHANGED",
        "CAPACITY_DATA_HAS_CHANGED, RETRY, SIZE_CHANGED",
        "INVALID_FIELD_IN_PARAMETER_LIST, UNSUPPORTED, NONE",
        "UNRECOVERED_READ_ERROR, NONE, NONE"
    })
    void senseDataBecomesAdviceAndStaysInTheException(Sense sense, Outcome.Advice advice, Outcome.Notice notice) {
        ScsiCommand read = encode(Operation.READ);
        read.setOutcome(ScsiStatus.CHECK_CONDITION, sense.data(), 0);
        Outcome outcome = codec.decode(Operation.READ, read);

        assertThat(outcome).extracting(Outcome::advice, Outcome::notice).containsExactly(advice, notice);
        assertThat(outcome.failure())
                .isInstanceOfSatisfying(
                        ScsiException.class,
                        e -> assertThat(e.additionalSenseCode())
                                .isEqualTo(sense.data().code()));
    }

    @ParameterizedTest
    @CsvSource({"WRITE, RETRY", "COMPARE_AND_WRITE, NONE"})
    void anAbortedCommandIsRetriedOnlyIfThatIsSafe(Operation operation, Outcome.Advice advice) {
        ScsiCommand command = encode(operation);
        command.setOutcome(ScsiStatus.TASK_ABORTED, null, 0);
        assertThat(codec.decode(operation, command).advice()).isEqualTo(advice);
    }

    @Test
    void aShortReadIsAFailureThoughItsStatusIsGood() {
        ScsiCommand read = encode(Operation.READ);
        read.setOutcome(ScsiStatus.GOOD, null, 4096);
        assertThat(codec.decode(Operation.READ, read).failure()).hasMessage("the target moved 4096 of 8192 bytes");
    }

    @Test
    void aReservationOfAnUnknownTypeIsNotTakenForNone() {
        ScsiCommand read = encode(Operation.READ_RESERVATION);
        Reserve.In.ADDITIONAL_LENGTH.put(read.memory, Reserve.Held.SIZE);
        Reserve.Held.TYPE.put(read.memory.slice(Reserve.In.HEADER_SIZE, Reserve.Held.SIZE), 4);
        read.setOutcome(ScsiStatus.GOOD, null, 0);

        assertThat(codec.decode(Operation.READ_RESERVATION, read).failure()).hasMessageContaining("unknown type 4");
    }
}
