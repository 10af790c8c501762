package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;

/** Ends a command with the TASK ABORTED status, which tells the initiator that the outcome is unknown. */
public final class TaskAborted extends CheckCondition {
    public TaskAborted() {
        super(Sense.NO_SENSE);
    }

    @Override
    void applyTo(ScsiTask task) {
        task.fail(ScsiStatus.TASK_ABORTED, null);
    }
}
