package io.blocklane.internal.server.nvme.command;

import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.CommandStep;
import io.blocklane.internal.server.nvme.controller.Controller;
import io.blocklane.internal.server.nvme.controller.NamespacePath;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.server.nvme.controller.Statuses;
import org.jspecify.annotations.Nullable;

/**
 * The table of I/O commands, and the checks that each has to pass: the namespace, this node's role, the controller's
 * keep-alive timer, and then reservations and write protection.
 */
final class IoCommands {
    private record IoCommand(CommandKind kind, CommandStep handler) {}

    private static final @Nullable IoCommand[] TABLE = new IoCommand[LogPage.Effects.OPCODES];
    private static final IoCommand COMPARE_AND_WRITE = new IoCommand(CommandKind.WRITE, BlockCommands::compareAndWrite);

    static {
        TABLE[Io.READ] = new IoCommand(CommandKind.READ, BlockCommands::read);
        TABLE[Io.COMPARE] = new IoCommand(CommandKind.READ, BlockCommands::compare);
        TABLE[Io.FLUSH] = new IoCommand(CommandKind.FLUSH, BlockCommands::flush);
        TABLE[Io.WRITE] = new IoCommand(CommandKind.WRITE, BlockCommands::write);
        TABLE[Io.WRITE_ZEROES] = new IoCommand(CommandKind.WRITE, BlockCommands::writeZeroes);
        TABLE[Io.DATASET_MANAGEMENT] = new IoCommand(CommandKind.WRITE, BlockCommands::manageDataset);
        // Any node takes these, and passes them on to the leader.
        TABLE[Io.RESERVATION_REGISTER] = new IoCommand(CommandKind.IDENTITY, ReservationCommands::register);
        TABLE[Io.RESERVATION_REPORT] = new IoCommand(CommandKind.IDENTITY, ReservationCommands::report);
        TABLE[Io.RESERVATION_ACQUIRE] = new IoCommand(CommandKind.IDENTITY, ReservationCommands::acquire);
        TABLE[Io.RESERVATION_RELEASE] = new IoCommand(CommandKind.IDENTITY, ReservationCommands::release);
    }

    private IoCommands() {}

    /** The command's entry in the log of command effects. */
    static int effectsOf(int opcode) {
        IoCommand command = TABLE[opcode];
        return command == null
                ? 0
                : LogPage.Effects.SUPPORTED
                        | (command.kind() == CommandKind.WRITE ? LogPage.Effects.CHANGES_BLOCKS : 0);
    }

    static void run(NvmeTask task) throws CommandFailure {
        IoCommand command = task.partner() != null ? COMPARE_AND_WRITE : TABLE[task.opcode()];
        if (command == null) {
            throw new CommandFailure(Status.INVALID_OPCODE);
        }
        Controller controller = task.controller();
        NamespacePath path = task.findPath();
        CommandKind kind = command.kind();
        if (kind == CommandKind.WRITE) {
            controller.ana().writeArrived();
        }
        Status access = kind == CommandKind.IDENTITY ? Status.SUCCESS : Statuses.ofPath(path.volume());
        if (access != Status.SUCCESS) {
            throw new CommandFailure(access);
        }
        if (kind != CommandKind.READ && !controller.takesWrites()) {
            task.awaitKeepAlive(IoCommands::run);
            return;
        }
        switch (path.exported().admit(controller.registrant(), kind, path.isReadOnly())) {
            case RESERVATION_CONFLICT -> throw new CommandFailure(Status.RESERVATION_CONFLICT);
            case READ_ONLY -> throw new CommandFailure(Status.NAMESPACE_WRITE_PROTECTED);
            case QUIESCED -> throw new CommandFailure(Status.NAMESPACE_NOT_READY);
            case GRANTED -> command.handler().run(task);
        }
    }
}
