package io.blocklane.internal.server.nvme.command;

import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.CommandStep;
import io.blocklane.internal.server.nvme.controller.Controller;
import io.blocklane.internal.server.nvme.controller.NamespacePath;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The table of admin commands, and those that are too small for a class of their own. */
final class AdminCommands {
    private static final Map<Integer, CommandStep> OF_DISCOVERY_CONTROLLER = Map.of(
            Admin.GET_LOG_PAGE, LogPages::get,
            Admin.IDENTIFY, IdentifyCommand::run,
            Admin.SET_FEATURES, Features::set,
            Admin.GET_FEATURES, Features::get,
            Admin.EVENT_REQUEST, AdminCommands::awaitEvent,
            // Every admin command restarts the timer.
            Admin.KEEP_ALIVE, CommandStep.DONE);
    private static final Map<Integer, CommandStep> OF_IO_CONTROLLER_ONLY =
            Map.of(Admin.ABORT, AdminCommands::abort, Admin.FENCE, AdminCommands::fence);

    private AdminCommands() {}

    static @Nullable CommandStep find(Controller controller, int opcode) {
        CommandStep common = OF_DISCOVERY_CONTROLLER.get(opcode);
        return common != null || controller.isDiscovery() ? common : OF_IO_CONTROLLER_ONLY.get(opcode);
    }

    static void run(NvmeTask task) throws CommandFailure {
        CommandStep command = find(task.controller(), task.opcode());
        if (command == null) {
            throw new CommandFailure(Status.INVALID_OPCODE);
        }
        if (!task.controller().isLive()) {
            throw new CommandFailure(Status.INTERNAL_PATH_ERROR);
        }
        if (!task.controller().properties().isEnabled() && task.opcode() != Admin.KEEP_ALIVE) {
            throw new CommandFailure(Status.COMMAND_SEQUENCE_ERROR);
        }
        command.run(task);
    }

    private static void awaitEvent(NvmeTask task) throws CommandFailure {
        // A request that held a buffer for as long as it waits would keep other commands from starting.
        task.transferExactly(0);
        task.await(task.controller().events().request(), event -> same -> task.setResult(event));
    }

    private static void abort(NvmeTask task) {
        task.await(
                task.controller()
                        .abortCommand(
                                Admin.Abort.QUEUE_ID.getInt(task.command()),
                                Admin.Abort.COMMAND_ID.getInt(task.command())),
                aborted -> same -> task.setResult(Admin.Abort.RESULT_NOT_ABORTED.of(aborted ? 0 : 1)));
    }

    /** Like a SCSI reset, the command reaches other hosts only if its own host may write to the namespace. */
    private static void fence(NvmeTask task) throws CommandFailure {
        Controller own = task.controller();
        NamespacePath path = task.findPath();
        boolean allHosts = Admin.Fence.ALL_HOSTS.isSet(task.command()) && !path.isReadOnly();
        Predicate<Controller> hasNamespace = other -> other.path(path.nsid()) != null;
        Predicate<Controller> mayEnd = other -> own.target().exports().sameHost(own.host(), other.host())
                || (!path.isReadOnly() && hasNamespace.test(other));
        // A host's rails may match different host records, such as one for each network. If a lost controller may not
        // be ended from here, the command has to fail, or the host would take that controller for fenced.
        Predicate<Controller> replaced = other -> other.registrant().equals(own.registrant());
        if (own.target().hasOther(own, replaced.and(mayEnd.negate()).and(hasNamespace))) {
            throw new CommandFailure(Status.NAMESPACE_WRITE_PROTECTED);
        }
        task.await(
                own.target()
                        .endOthers(
                                own,
                                allHosts ? hasNamespace : replaced.and(mayEnd),
                                allHosts ? "a host reset its namespace" : "its host has replaced it"),
                ended -> allHosts
                        ? same -> task.await(path.fenceOtherProtocols(), reset -> CommandStep.DONE)
                        : CommandStep.DONE);
    }
}
