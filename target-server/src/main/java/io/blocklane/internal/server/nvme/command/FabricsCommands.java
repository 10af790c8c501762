package io.blocklane.internal.server.nvme.command;

import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.CommandStep;
import io.blocklane.internal.server.nvme.controller.Controller;
import io.blocklane.internal.server.nvme.controller.NamespacePath;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.server.nvme.controller.QueueLogin;
import io.blocklane.internal.server.volume.VolumeIo;
import java.util.Iterator;

/** The fabrics commands, and the controller's properties. */
final class FabricsCommands {
    /** NVMe 1.4. Hosts use the later features that are offered here, such as DH-HMAC-CHAP, whatever the version. */
    static final int VERSION = 0x0001_0400;

    /** The controller is ready at once, but hosts take this as the limit for a shutdown too. */
    private static final int READY_HALF_SECONDS = 30;

    private static final long CAPABILITIES = Fabrics.Capabilities.MAX_QUEUE_SIZE.of(NvmeQueue.MAX_ENTRIES - 1)
            | Fabrics.Capabilities.CONTIGUOUS_QUEUES.of(1)
            | Fabrics.Capabilities.READY_HALF_SECONDS.of(READY_HALF_SECONDS)
            | Fabrics.Capabilities.NVM_COMMAND_SET.of(1);

    private FabricsCommands() {}

    static void run(NvmeTask task) throws CommandFailure {
        QueueLogin login = task.queue().login();
        switch (Sqe.FABRICS_TYPE.getInt(task.command())) {
            case Fabrics.CONNECT -> login.connect(task);
            case Fabrics.AUTHENTICATION_SEND -> login.authenticationSend(task);
            case Fabrics.AUTHENTICATION_RECEIVE -> login.authenticationReceive(task);
            case Fabrics.PROPERTY_GET -> getProperty(task);
            case Fabrics.PROPERTY_SET -> setProperty(task);
            default -> throw new CommandFailure(Status.INVALID_OPCODE);
        }
    }

    /** Returns the offset of the property that the command names. */
    private static int checkedProperty(NvmeTask task) throws CommandFailure {
        if (!task.queue().hasJoined()) {
            throw new CommandFailure(task.queue().login().refusalOfOtherCommands());
        }
        int offset = Fabrics.Property.OFFSET.getInt(task.command());
        if (!task.queue().isAdmin()
                || Fabrics.Property.IS_64_BITS.isSet(task.command()) != (offset == Fabrics.Property.CAPABILITIES)) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        return offset;
    }

    private static void getProperty(NvmeTask task) throws CommandFailure {
        task.setResult(
                switch (checkedProperty(task)) {
                    case Fabrics.Property.CAPABILITIES -> CAPABILITIES;
                    case Fabrics.Property.VERSION -> VERSION;
                    case Fabrics.Property.CONFIGURATION ->
                        task.controller().properties().configuration();
                    case Fabrics.Property.STATUS ->
                        task.controller().properties().status();
                    default -> throw new CommandFailure(Status.INVALID_FIELD);
                });
    }

    private static void setProperty(NvmeTask task) throws CommandFailure {
        if (checkedProperty(task) != Fabrics.Property.CONFIGURATION) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        Controller controller = task.controller();
        boolean wasEnabled = controller.properties().isEnabled();
        controller.properties().configure(Integer.toUnsignedLong(Fabrics.Property.VALUE.getInt(task.command())));
        if (wasEnabled && !controller.properties().isEnabled()) {
            task.await(controller.reset(), closed -> CommandStep.DONE);
        } else if (Fabrics.Configuration.SHUT_DOWN.isSet(task.command())) {
            flushAll(task, same -> controller.properties().shutdownCompleted());
        }
    }

    /** Puts on disk what the controller's write-back volumes have acknowledged, and then runs {@code then}. */
    static void flushAll(NvmeTask task, CommandStep then) throws CommandFailure {
        flushEach(
                task,
                task.controller().paths().stream()
                        // A cluster has every acknowledged write on disk, and only its leader could say so.
                        .filter(path -> !path.isReadOnly()
                                && path.volume().spec().writeBack()
                                && path.volume().replication() == null)
                        .iterator(),
                then);
    }

    private static void flushEach(NvmeTask task, Iterator<NamespacePath> paths, CommandStep then)
            throws CommandFailure {
        if (paths.hasNext()) {
            task.submit(paths.next().exported(), VolumeIo.Op.FLUSH, 0, 0, true, same -> flushEach(task, paths, then));
        } else {
            then.run(task);
        }
    }
}
