package io.blocklane.internal.server.nvme.command;

import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.CommandStep;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTask;

/** Checks that a command may run on its queue, and hands it to the class that carries it out. */
public final class NvmeDispatcher implements CommandStep {
    @Override
    public void run(NvmeTask task) throws CommandFailure {
        NvmeQueue queue = task.queue();
        if (queue.hasJoined() && queue.isAdmin()) {
            task.controller().keepAlive();
        }
        if (Sqe.isFabrics(task.command())) {
            FabricsCommands.run(task);
        } else if (!queue.hasJoined()) {
            throw new CommandFailure(queue.login().refusalOfOtherCommands());
        } else if (queue.isAdmin()) {
            AdminCommands.run(task);
        } else {
            IoCommands.run(task);
        }
    }
}
