package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;

/** Ends a command with RESERVATION CONFLICT. */
final class ReservationConflict extends CheckCondition {
    ReservationConflict() {
        super(Sense.NO_SENSE);
    }

    @Override
    void applyTo(ScsiTask task) {
        task.fail(ScsiStatus.RESERVATION_CONFLICT, null);
    }
}
