package io.blocklane.internal.server.nvme.command;

import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.CommandStep;
import io.blocklane.internal.server.nvme.controller.Controller;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;

/** Get Features and Set Features. No feature can be saved, so each controller starts with the defaults. */
final class Features {
    private static final Set<Integer> OF_DISCOVERY_CONTROLLER =
            Set.of(Admin.Feature.EVENT_CONFIGURATION, Admin.Feature.KEEP_ALIVE_TIMER);
    private static final Set<Integer> FIXED =
            Set.of(Admin.Feature.HOST_IDENTIFIER, Admin.Feature.RESERVATION_PERSISTENCE);
    private static final Set<Integer> PER_NAMESPACE =
            Set.of(Admin.Feature.RESERVATION_NOTICE_MASK, Admin.Feature.RESERVATION_PERSISTENCE);
    /** Every controller must have these, but they have nothing to act on here. */
    private static final Set<Integer> ONLY_STORED = Set.of(
            Admin.Feature.ARBITRATION,
            Admin.Feature.POWER_MANAGEMENT,
            Admin.Feature.TEMPERATURE_THRESHOLD,
            Admin.Feature.ERROR_RECOVERY,
            Admin.Feature.WRITE_ATOMICITY);

    private static final int INVALID_QUEUE_COUNT = 0xFFFF;

    private Features() {}

    private static int checkedId(NvmeTask task) throws CommandFailure {
        int id = Admin.Feature.ID.getInt(task.command());
        if (task.controller().isDiscovery() && !OF_DISCOVERY_CONTROLLER.contains(id)) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        return id;
    }

    static void get(NvmeTask task) throws CommandFailure {
        int id = checkedId(task);
        long current = current(task, id);
        task.setResult(
                switch (Admin.Feature.SELECT.getInt(task.command())) {
                    case Admin.Feature.SELECT_CURRENT -> current;
                    case Admin.Feature.SELECT_CAPABILITIES ->
                        Admin.Feature.RESULT_CHANGEABLE.of(FIXED.contains(id) ? 0 : 1)
                                | Admin.Feature.RESULT_PER_NAMESPACE.of(PER_NAMESPACE.contains(id) ? 1 : 0);
                    default ->
                        id == Admin.Feature.WRITE_CACHE
                                ? 1
                                : FIXED.contains(id) || id == Admin.Feature.NUMBER_OF_QUEUES ? current : 0;
                });
    }

    private static long current(NvmeTask task, int id) throws CommandFailure {
        Controller controller = task.controller();
        return switch (id) {
            case Admin.Feature.WRITE_CACHE -> controller.properties().isWriteCacheOff() ? 0 : 1;
            case Admin.Feature.NUMBER_OF_QUEUES -> grantedQueues(controller);
            case Admin.Feature.EVENT_CONFIGURATION -> controller.events().configuration();
            case Admin.Feature.KEEP_ALIVE_TIMER -> controller.keepAliveMillis();
            case Admin.Feature.HOST_BEHAVIOR -> {
                ByteBuffer behavior = ByteBuffer.allocate(Admin.Feature.HOST_BEHAVIOR_SIZE);
                yield replyWith(
                        task, behavior.putLong(0, controller.properties().feature(id)));
            }
            case Admin.Feature.HOST_IDENTIFIER -> {
                if (!Admin.Feature.ENABLED.isSet(task.command()) && task.transferLength() > 0) {
                    throw new CommandFailure(Status.INCONSISTENT_HOST_ID_FORMAT);
                }
                yield replyWith(
                        task,
                        ByteBuffer.wrap(
                                HexFormat.of().parseHex(controller.host().hostId())));
            }
            case Admin.Feature.RESERVATION_NOTICE_MASK -> task.findPath().maskedNotices();
            case Admin.Feature.RESERVATION_PERSISTENCE -> {
                task.findPath();
                yield 1;
            }
            default -> controller.properties().feature(requireStored(id));
        };
    }

    private static long replyWith(NvmeTask task, ByteBuffer value) throws CommandFailure {
        if (Admin.Feature.SELECT.get(task.command()) != Admin.Feature.SELECT_CAPABILITIES) {
            task.reply(value, value.limit());
        }
        return 0;
    }

    private static int requireStored(int id) throws CommandFailure {
        if (!ONLY_STORED.contains(id)) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        return id;
    }

    /** A host gets the same number of queues whatever it asks for. Linux asks for one for each of its CPUs. */
    private static long grantedQueues(Controller controller) {
        int highest = controller.target().options().ioQueues() - 1;
        return Admin.Feature.SUBMISSION_QUEUES.of(highest) | Admin.Feature.COMPLETION_QUEUES.of(highest);
    }

    static void set(NvmeTask task) throws CommandFailure {
        Controller controller = task.controller();
        int id = checkedId(task);
        long value = Admin.Feature.VALUE.get(task.command());
        boolean enabled = Admin.Feature.ENABLED.isSet(task.command());
        if (Admin.Feature.SAVE.isSet(task.command())) {
            throw new CommandFailure(Status.FEATURE_NOT_SAVEABLE);
        }
        switch (id) {
            case Admin.Feature.WRITE_CACHE -> {
                controller.properties().setWriteCacheOff(!enabled);
                // A host that has turned the cache off sends no more flushes, not even for what it wrote before.
                FabricsCommands.flushAll(task, CommandStep.DONE);
            }
            case Admin.Feature.NUMBER_OF_QUEUES -> setQueues(task);
            case Admin.Feature.EVENT_CONFIGURATION -> controller.events().configure(value);
            case Admin.Feature.KEEP_ALIVE_TIMER -> controller.setKeepAliveMillis(value);
            case Admin.Feature.HOST_BEHAVIOR ->
                controller
                        .properties()
                        .setFeature(
                                id,
                                task.parameters(Admin.Feature.HOST_BEHAVIOR_SIZE)
                                        .getLong(0));
            // A host of a fabric gives its identifier in the Connect command.
            case Admin.Feature.HOST_IDENTIFIER -> throw new CommandFailure(Status.COMMAND_SEQUENCE_ERROR);
            case Admin.Feature.RESERVATION_NOTICE_MASK ->
                (task.nsid() == Sqe.ALL_NAMESPACES ? controller.paths() : List.of(task.findPath()))
                        .forEach(path -> path.maskNotices(value));
            case Admin.Feature.RESERVATION_PERSISTENCE -> {
                if (!enabled) {
                    throw new CommandFailure(Status.FEATURE_NOT_CHANGEABLE);
                }
            }
            default -> controller.properties().setFeature(requireStored(id), value);
        }
    }

    private static void setQueues(NvmeTask task) throws CommandFailure {
        if (Admin.Feature.SUBMISSION_QUEUES.get(task.command()) == INVALID_QUEUE_COUNT
                || Admin.Feature.COMPLETION_QUEUES.get(task.command()) == INVALID_QUEUE_COUNT) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        if (task.controller().hasIoQueues()) {
            throw new CommandFailure(Status.COMMAND_SEQUENCE_ERROR);
        }
        task.setResult(grantedQueues(task.controller()));
    }
}
