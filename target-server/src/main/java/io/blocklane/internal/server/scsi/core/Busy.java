package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;

/** Ends a command that has done nothing with BUSY, on which the initiator sends it again. */
public final class Busy extends CheckCondition {
    Busy() {
        super(Sense.NO_SENSE);
    }

    @Override
    void applyTo(ScsiTask task) {
        task.fail(ScsiStatus.BUSY, null);
    }
}
