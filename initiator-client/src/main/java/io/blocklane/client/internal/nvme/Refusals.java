package io.blocklane.client.internal.nvme;

import io.blocklane.client.ScsiException;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;

/**
 * Turns an NVMe status into the exception that the same refusal has over SCSI, so that callers need not know the
 * protocol.
 */
final class Refusals {
    private Refusals() {}

    static ScsiException of(int statusField) {
        return of(statusField, "the target answered: " + Status.describe(statusField));
    }

    static ScsiException of(int statusField, String message) {
        Status status = Status.of(statusField).orElse(Status.INTERNAL_ERROR);
        SenseData sense = senseOf(status).data();
        return new ScsiException(
                message,
                status == Status.RESERVATION_CONFLICT ? ScsiStatus.RESERVATION_CONFLICT : ScsiStatus.CHECK_CONDITION,
                sense.key(),
                sense.code(),
                sense.qualifier());
    }

    private static Sense senseOf(Status status) {
        return switch (status) {
            case RESERVATION_CONFLICT -> Sense.NO_SENSE;
            case INVALID_OPCODE -> Sense.INVALID_COMMAND_OPERATION_CODE;
            case INVALID_FIELD, INVALID_DATA_LENGTH, ATOMIC_WRITE_UNIT_EXCEEDED -> Sense.INVALID_FIELD_IN_CDB;
            case INVALID_NAMESPACE -> Sense.LOGICAL_UNIT_NOT_SUPPORTED;
            case NAMESPACE_WRITE_PROTECTED -> Sense.WRITE_PROTECTED;
            case LBA_OUT_OF_RANGE -> Sense.LOGICAL_BLOCK_ADDRESS_OUT_OF_RANGE;
            case CAPACITY_EXCEEDED -> Sense.SPACE_ALLOCATION_FAILED;
            case NAMESPACE_NOT_READY -> Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED;
            case UNRECOVERED_READ_ERROR -> Sense.UNRECOVERED_READ_ERROR;
            case COMPARE_FAILURE -> Sense.MISCOMPARE_DURING_VERIFY;
            case ANA_INACCESSIBLE, ANA_PERSISTENT_LOSS -> Sense.TARGET_PORT_IN_STANDBY_STATE;
            case ANA_TRANSITION -> Sense.ASYMMETRIC_ACCESS_STATE_TRANSITION;
            default -> Sense.INTERNAL_TARGET_FAILURE;
        };
    }
}
