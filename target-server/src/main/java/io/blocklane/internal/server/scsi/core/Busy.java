package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;

/**
 * Ends a command with the BUSY status, which makes the initiator send it again. The command must not have had any
 * effect.
 */
public final class Busy extends CheckCondition {
    Busy() {
        super(Sense.NO_SENSE);
    }

    @Override
    void applyTo(ScsiTask task) {
        task.fail(ScsiStatus.BUSY, null);
    }
}
