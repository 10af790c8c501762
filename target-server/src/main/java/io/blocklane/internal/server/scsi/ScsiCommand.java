package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.Field;
import java.util.List;

/**
 * One row of the command table.
 *
 * @param fields the CDB fields that the command evaluates
 */
record ScsiCommand(int opcode, int serviceAction, Kind kind, Step handler, List<Field> fields) {
    static final int NO_SERVICE_ACTION = -1;

    /** What stands between a command and its execution. Each kind has more in its way than the one before. */
    enum Kind {
        /** Nothing: it is answered even for a LUN that does not exist. */
        DISCOVERY,
        /** A unit attention. */
        IDENTITY,
        /** Another nexus's RESERVE. */
        STATUS,
        /** A persistent reservation for exclusive access. */
        READ,
        /** Any persistent reservation. */
        FLUSH,
        /** A read-only export. */
        CONTROL,
        /** Software write protection. */
        WRITE
    }

    boolean hasServiceAction() {
        return serviceAction != NO_SERVICE_ACTION;
    }
}
