package io.blocklane.internal.target.scsi;

import io.blocklane.internal.proto.Field;
import java.util.List;

/**
 * One row of the command table.
 *
 * @param fields the CDB fields that the command evaluates
 */
record ScsiCommand(int opcode, int serviceAction, Kind kind, Step handler, List<Field> fields) {
    static final int NO_SERVICE_ACTION = -1;

    /** What stands between a command and its execution. */
    enum Kind {
        /** Answered whatever is pending, even for a LUN that does not exist. */
        DISCOVERY,
        /** Needs the logical unit, but not its medium. */
        STATUS,
        READ,
        WRITE
    }

    boolean hasServiceAction() {
        return serviceAction != NO_SERVICE_ACTION;
    }
}
