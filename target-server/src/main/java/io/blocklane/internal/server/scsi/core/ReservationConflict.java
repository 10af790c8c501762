package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;

/** Ends a command with RESERVATION CONFLICT. */
public final class ReservationConflict extends CheckCondition {
    public ReservationConflict() {
        super(Sense.NO_SENSE);
    }

    @Override
    void applyTo(ScsiTask task) {
        task.fail(ScsiStatus.RESERVATION_CONFLICT, null);
    }
}
