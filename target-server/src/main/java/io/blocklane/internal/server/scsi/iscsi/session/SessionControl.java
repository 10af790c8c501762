package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.TaskFunction;
import io.blocklane.internal.server.scsi.core.Nexus;
import io.blocklane.internal.server.scsi.core.TaskManagement;
import io.blocklane.internal.server.scsi.core.TaskManagement.Result;
import io.blocklane.internal.server.scsi.core.TaskSet;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The requests of the full feature phase that are not SCSI commands: pings, text, task management and logout. */
final class SessionControl {
    private static final int MAX_PENDING_FUNCTIONS = 16;

    private interface Logout {
        int FOR_RECOVERY = 2;
        int NO_RECOVERY = 2;
    }

    private interface Rejection {
        int SNACK = 0x03;
        int PROTOCOL_ERROR = 0x04;
        int NOT_SUPPORTED = 0x05;
        int TOO_MANY_IMMEDIATE_COMMANDS = 0x06;
    }

    private final IscsiTarget service;
    private final Datamover mover;
    private final Login.Result login;
    private final TextExchange text;
    private @Nullable TaskSet tasks;
    private int pendingFunctions;

    SessionControl(IscsiTarget service, Datamover mover, Login.Result login) {
        this.service = service;
        this.mover = mover;
        this.login = login;
        text = new TextExchange(service, mover, login);
    }

    /** Whether the PDU has a command sequence number. */
    static boolean isNumbered(Pdu request) {
        return switch (request.opcode()) {
            case Pdu.NOP_OUT, Pdu.SCSI_COMMAND, Pdu.TASK_MANAGEMENT, Pdu.TEXT, Pdu.LOGOUT -> true;
            default -> false;
        };
    }

    /** Sets the task set that task management and logout act on. A discovery session has none. */
    void manage(TaskSet sessionTasks) {
        tasks = sessionTasks;
    }

    void onRequest(Pdu request, byte[] data) throws MalformedException {
        switch (request.opcode()) {
            case Pdu.NOP_OUT -> {
                if (request.taskTag() != Pdu.NO_TAG) {
                    mover.send(
                            Pdu.of(Pdu.NOP_IN, request.taskTag())
                                    .withLun(request.lun())
                                    .with(Word.TRANSFER_TAG, Pdu.NO_TAG),
                            ByteBuffer.wrap(
                                    data,
                                    0,
                                    Math.min(data.length, login.parameters().sendLimit())));
                }
            }
            case Pdu.TEXT -> text.onRequest(request, data);
            case Pdu.LOGOUT -> logout(request);
            case Pdu.TASK_MANAGEMENT -> manageTasks(request);
            case Pdu.SCSI_COMMAND ->
                reject(request, tasks == null ? Rejection.PROTOCOL_ERROR : Rejection.TOO_MANY_IMMEDIATE_COMMANDS);
            case Pdu.SNACK -> reject(request, Rejection.SNACK);
            case Pdu.LOGIN -> throw new MalformedException("it sent a login in the middle of a session");
            default -> reject(request, Rejection.NOT_SUPPORTED);
        }
    }

    private void reject(Pdu request, int reason) {
        mover.send(
                Pdu.of(Pdu.REJECT, Pdu.NO_TAG).with(Pdu.RESPONSE, reason),
                ByteBuffer.wrap(request.bytes().clone()));
    }

    private void respond(int opcode, int tag, int response) {
        mover.send(Pdu.of(opcode, tag).with(Pdu.RESPONSE, response), ByteBuffer.allocate(0));
    }

    /**
     * A logout is answered only once the session's writes have completed and its RESERVE is released, so that the next
     * session finds neither.
     */
    private void logout(Pdu request) {
        int tag = request.taskTag();
        if (request.getInt(Pdu.FUNCTION) == Logout.FOR_RECOVERY) {
            respond(Pdu.LOGOUT_RESPONSE, tag, Logout.NO_RECOVERY);
            return;
        }
        Runnable farewell = () -> {
            respond(Pdu.LOGOUT_RESPONSE, tag, 0);
            mover.finish("the initiator logged out");
        };
        if (tasks == null) {
            farewell.run();
        } else {
            tasks.shutDown();
            var unused = tasks.drained().thenRun(() -> mover.execute(farewell));
        }
    }

    private void manageTasks(Pdu request) {
        int tag = request.taskTag();
        int function = request.getInt(Pdu.FUNCTION);
        if (tasks == null) {
            reject(request, Rejection.PROTOCOL_ERROR);
            return;
        }
        if (function == TaskFunction.TASK_REASSIGN || pendingFunctions == MAX_PENDING_FUNCTIONS) {
            respond(
                    Pdu.TASK_MANAGEMENT_RESPONSE,
                    tag,
                    function == TaskFunction.TASK_REASSIGN ? TaskFunction.NO_REASSIGNMENT : TaskFunction.REJECTED);
            return;
        }
        Nexus nexus = tasks.nexus();
        CompletableFuture<Result> outcome =
                switch (function) {
                    case TaskFunction.ABORT_TASK -> TaskManagement.abortTask(tasks, request.get(Word.REFERENCED_TAG));
                    case TaskFunction.ABORT_TASK_SET -> TaskManagement.abortTaskSet(nexus, request.lun());
                    case TaskFunction.CLEAR_TASK_SET -> TaskManagement.clearTaskSet(nexus, request.lun());
                    case TaskFunction.LOGICAL_UNIT_RESET -> TaskManagement.resetLogicalUnit(nexus, request.lun());
                    case TaskFunction.TARGET_WARM_RESET, TaskFunction.TARGET_COLD_RESET ->
                        TaskManagement.resetTarget(nexus);
                    default -> CompletableFuture.completedFuture(Result.NOT_SUPPORTED);
                };
        pendingFunctions++;
        var unused = outcome.thenAccept(result -> mover.execute(() -> {
            pendingFunctions--;
            respond(
                    Pdu.TASK_MANAGEMENT_RESPONSE,
                    tag,
                    switch (result) {
                        case COMPLETE -> TaskFunction.COMPLETE;
                        case NO_SUCH_TASK -> TaskFunction.NO_SUCH_TASK;
                        case NO_SUCH_LUN -> TaskFunction.NO_SUCH_LUN;
                        case NOT_SUPPORTED -> TaskFunction.NOT_SUPPORTED;
                    });
            if (function == TaskFunction.TARGET_COLD_RESET) {
                service.core().endOtherSessions(nexus, "another initiator asked for a cold reset");
                mover.finish("the initiator asked for a cold reset");
            }
        }));
    }
}
