package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.CdbForm;
import io.blocklane.internal.proto.scsi.Reports;
import io.blocklane.internal.proto.scsi.Reports.OperationCodes;
import io.blocklane.internal.proto.scsi.Reports.OperationCodes.Entry;
import io.blocklane.internal.proto.scsi.Reports.OperationCodes.One;
import io.blocklane.internal.proto.scsi.Reports.OperationCodes.Timeouts;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import java.nio.ByteBuffer;

/** REPORT SUPPORTED OPERATION CODES and REPORT SUPPORTED TASK MANAGEMENT FUNCTIONS. */
final class SupportedOperations {
    private SupportedOperations() {}

    static void reportCommands(ScsiTask task) throws CheckCondition {
        Cdb cdb = task.cdb();
        int timeoutBytes = cdb.isSet(OperationCodes.WITH_TIMEOUTS) ? Timeouts.SIZE : 0;
        int options = cdb.getInt(OperationCodes.OPTIONS);
        task.reply(options == OperationCodes.ALL ? all(timeoutBytes) : one(cdb, options, timeoutBytes), cdb.count());
    }

    private static ByteBuffer all(int timeoutBytes) {
        int start = OperationCodes.LIST_LENGTH.end();
        ByteBuffer reply = ByteBuffer.allocate(start + CommandTable.all().size() * (Entry.SIZE + timeoutBytes))
                .position(start);
        OperationCodes.LIST_LENGTH.putLengthOfRest(reply);
        for (ScsiCommand command : CommandTable.all()) {
            ByteBuffer entry = ByteBuffer.allocate(Entry.SIZE);
            Entry.OPCODE.put(entry, command.opcode());
            Entry.SERVICE_ACTION.put(entry, command.hasServiceAction() ? command.serviceAction() : 0);
            Entry.HAS_SERVICE_ACTION.put(entry, command.hasServiceAction());
            Entry.HAS_TIMEOUTS.put(entry, timeoutBytes > 0);
            Entry.CDB_LENGTH.put(entry, CdbForm.of(command.opcode()).length());
            reply.put(entry).put(timeouts(timeoutBytes));
        }
        return reply;
    }

    private static ByteBuffer one(Cdb cdb, int options, int timeoutBytes) throws CheckCondition {
        int opcode = cdb.getInt(OperationCodes.OPCODE);
        boolean mismatched = CommandTable.withOpcode(opcode).stream()
                .anyMatch(row -> options
                        == (row.hasServiceAction() ? OperationCodes.BY_OPCODE : OperationCodes.BY_SERVICE_ACTION));
        if (mismatched || options > OperationCodes.BY_EITHER) {
            throw CheckCondition.invalid(OperationCodes.OPTIONS);
        }
        ScsiCommand command = CommandTable.find(opcode, cdb.getInt(OperationCodes.SERVICE_ACTION));
        if (command == null) {
            ByteBuffer reply = ByteBuffer.allocate(One.HEADER_SIZE);
            One.SUPPORT.put(reply, One.UNSUPPORTED);
            return reply;
        }
        ByteBuffer usage = ByteBuffer.allocate(CdbForm.of(opcode).length());
        Cdb.OPCODE.put(usage, opcode);
        command.fields().forEach(field -> field.put(usage, field.mask()));
        if (command.hasServiceAction()) {
            Cdb.SERVICE_ACTION.put(usage, command.serviceAction());
        }
        ByteBuffer reply = ByteBuffer.allocate(One.HEADER_SIZE + usage.limit() + timeoutBytes)
                .position(One.HEADER_SIZE);
        One.SUPPORT.put(reply, One.SUPPORTED);
        One.HAS_TIMEOUTS.put(reply, timeoutBytes > 0);
        One.CDB_LENGTH.put(reply, usage.limit());
        return reply.put(usage).put(timeouts(timeoutBytes));
    }

    /** A command timeouts descriptor. Its timeouts are zero, which means that none is recommended. */
    private static ByteBuffer timeouts(int size) {
        ByteBuffer descriptor = ByteBuffer.allocate(size);
        if (size > 0) {
            Timeouts.LENGTH.putLengthOfRest(descriptor);
        }
        return descriptor;
    }

    static void reportTaskManagement(ScsiTask task) throws CheckCondition {
        ByteBuffer reply = ByteBuffer.allocate(Reports.TaskManagement.SIZE);
        Reports.TaskManagement.ABORT_TASK.put(reply, true);
        Reports.TaskManagement.ABORT_TASK_SET.put(reply, true);
        Reports.TaskManagement.CLEAR_TASK_SET.put(reply, true);
        Reports.TaskManagement.LOGICAL_UNIT_RESET.put(reply, true);
        task.reply(reply, task.cdb().count());
    }
}
