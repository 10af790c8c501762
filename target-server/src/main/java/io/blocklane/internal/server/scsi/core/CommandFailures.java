package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.export.TrafficCounters.Fault;
import io.blocklane.internal.server.export.reservation.ReservationException;
import io.blocklane.internal.server.export.reservation.ScsiCodes;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Translates the failures of the layers below into SCSI statuses and sense codes, and those into the faults that the
 * traffic counters record.
 */
final class CommandFailures {
    private static final Map<SenseData, Fault> FAULTS = Map.of(
            Sense.UNRECOVERED_READ_ERROR.data(),
            Fault.DAMAGED,
            Sense.SPACE_ALLOCATION_FAILED.data(),
            Fault.NO_SPACE,
            Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED.data(),
            Fault.UNAVAILABLE,
            Sense.WRITE_PROTECTED.data(),
            Fault.DENIED,
            Sense.SOFTWARE_WRITE_PROTECTED.data(),
            Fault.DENIED,
            Sense.INTERNAL_TARGET_FAILURE.data(),
            Fault.INTERNAL);

    private CommandFailures() {}

    static void requireSuccess(VolumeIo io, int opcode, Volume volume) throws CheckCondition {
        switch (io.status()) {
            case OK -> {}
            case DAMAGED -> throw new CheckCondition(Sense.UNRECOVERED_READ_ERROR);
            case MISCOMPARE -> throw CheckCondition.miscompare(io.difference());
            case NO_SPACE -> throw new CheckCondition(Sense.SPACE_ALLOCATION_FAILED);
            case NOT_LEADER -> throw AluaState.noLeaderError(volume.replication());
            // A repeated COMPARE AND WRITE could miscompare against the data that it wrote itself. A host can safely
            // send any other command again.
            case IN_DOUBT ->
                throw opcode == Opcode.COMPARE_AND_WRITE
                        ? new TaskAborted()
                        : AluaState.noLeaderError(volume.replication());
            case UNAVAILABLE -> throw new CheckCondition(Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED);
        }
    }

    /** Translates the failure of a reservation request. */
    static CheckCondition of(Throwable failure, Volume volume) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        if (!(cause instanceof ReservationException refusal)) {
            return new CheckCondition(Sense.INTERNAL_TARGET_FAILURE);
        }
        return switch (refusal.reason()) {
            case CONFLICT -> new ReservationConflict();
            case NO_LEADER -> AluaState.noLeaderError(volume.replication());
            case IN_DOUBT -> new TaskAborted();
            default -> new CheckCondition(ScsiCodes.senseOf(refusal.reason()).orElseThrow());
        };
    }

    /** The fault to count for a failed command. Empty for a routine failure, such as a unit attention. */
    static Optional<Fault> faultOf(int status, @Nullable SenseData sense) {
        return status == ScsiStatus.RESERVATION_CONFLICT
                ? Optional.of(Fault.DENIED)
                : Optional.ofNullable(sense).map(FAULTS::get);
    }
}
