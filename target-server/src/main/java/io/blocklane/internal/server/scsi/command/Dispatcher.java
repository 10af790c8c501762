package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.scsi.core.AluaState;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CommandSet;
import io.blocklane.internal.server.scsi.core.LunPath;
import io.blocklane.internal.server.scsi.core.ScsiTask;

/**
 * Checks every command before its handler runs. The checks follow SAM's order of precedence: the LUN, unit attentions,
 * the operation code, the ALUA state, an earlier reset, and then reservations and write protection.
 */
public final class Dispatcher implements CommandSet {
    @Override
    public boolean needsScratch(int opcode) {
        return CommandTable.needsScratch(opcode);
    }

    @Override
    public void dispatch(ScsiTask task) throws CheckCondition {
        Cdb cdb = task.cdb();
        ScsiCommand command = CommandTable.find(cdb.opcode(), cdb.getInt(Cdb.SERVICE_ACTION));
        LunPath path = task.findPath();
        if (command == null || command.kind() != CommandKind.DISCOVERY) {
            if (path == null) {
                throw new CheckCondition(Sense.LOGICAL_UNIT_NOT_SUPPORTED);
            }
            Sense attention = path.takeAttention();
            if (attention != null) {
                throw new CheckCondition(attention);
            }
            if (command == null) {
                throw CommandTable.withOpcode(cdb.opcode()).isEmpty()
                        ? new CheckCondition(Sense.INVALID_COMMAND_OPERATION_CODE)
                        : CheckCondition.invalid(Cdb.SERVICE_ACTION);
            }
            Sense standby = AluaState.refusal(path.unit().volume());
            if (standby != null && !CommandTable.servesOnStandby(command)) {
                throw new CheckCondition(standby);
            }
            if (task.predatesReset()
                    && (command.kind() == CommandKind.WRITE
                            || cdb.opcode() == Opcode.EXTENDED_COPY
                            || cdb.opcode() == Opcode.PERSISTENT_RESERVE_OUT)) {
                throw new CheckCondition(Sense.BUS_DEVICE_RESET_OCCURRED);
            }
            path.unit().admit(task.nexus().id(), command.kind(), path.isReadOnly());
        }
        CheckCondition.requireZero(cdb, cdb.form().naca());
        command.handler().run(task);
    }
}
