package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.export.reservation.NexusId;

/**
 * The source or the destination of an EXTENDED COPY: a logical unit, with the rights that the copying initiator has to
 * it. *
 *
 * @param nexus the nexus that the initiator would use for this unit, which may belong to another target
 */
public record CopyDevice(LogicalUnit unit, NexusId nexus, boolean readOnly) {
    public void admit(CommandKind kind) throws CheckCondition {
        unit.admit(nexus, kind, readOnly);
    }
}
