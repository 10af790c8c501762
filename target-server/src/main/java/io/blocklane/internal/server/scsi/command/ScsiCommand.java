package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.Field;
import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.scsi.core.CommandStep;
import java.util.List;

/**
 * One row of the command table.
 *
 * @param fields the CDB fields that the command evaluates
 */
record ScsiCommand(int opcode, int serviceAction, CommandKind kind, CommandStep handler, List<Field> fields) {
    static final int NO_SERVICE_ACTION = -1;

    boolean hasServiceAction() {
        return serviceAction != NO_SERVICE_ACTION;
    }
}
