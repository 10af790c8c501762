package io.blocklane.internal.server.nvme.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.Controller;
import io.blocklane.internal.server.nvme.controller.Events;
import io.blocklane.internal.server.nvme.controller.NamespacePath;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.server.nvme.controller.QueueConnection;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** Identify: how a controller describes itself and its namespaces. */
final class IdentifyCommand {
    /** The volumes of a subsystem share one Raft group, and so one leader and one ANA group. */
    static final int ANA_GROUP = 1;

    /** Linux resets a controller that stays in the ANA change state for twice this long. */
    private static final int ANA_TRANSITION_SECONDS = 30;

    /** Linux tries five times, which then covers the longest pause of a volume that is quiesced. */
    private static final int RETRY_DELAY_DECISECONDS = 30;

    private static final int CONCURRENT_ABORTS = 4;

    // Longer commands are carried out too. These limits are advice, which keeps one command within a host's timeout.
    private static final int MAX_ZEROED_BYTES = 32 << 20;
    private static final int MAX_RANGES = 255;
    private static final int MAX_RANGE_BLOCKS = 1 << 20;

    private IdentifyCommand() {}

    static void run(NvmeTask task) throws CommandFailure {
        int structure = Identify.STRUCTURE.getInt(task.command());
        if ((task.controller().isDiscovery() && structure != Identify.CONTROLLER)
                || Identify.COMMAND_SET.isSet(task.command())) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        ByteBuffer page = ByteBuffer.allocate(Identify.SIZE);
        switch (structure) {
            case Identify.CONTROLLER -> controller(task, page);
            case Identify.NAMESPACE -> namespace(task, page);
            case Identify.ACTIVE_NAMESPACES -> activeNamespaces(task, page);
            case Identify.DESCRIPTORS -> descriptors(task.findPath(), page);
            case Identify.COMMAND_SET_NAMESPACE -> requireValidNsid(task);
            case Identify.COMMAND_SET_CONTROLLER -> limits(page);
            default -> throw new CommandFailure(Status.INVALID_FIELD);
        }
        task.reply(page, Identify.SIZE);
    }

    private static int shiftOf(int powerOfTwo) {
        return Integer.numberOfTrailingZeros(powerOfTwo);
    }

    private static void controller(NvmeTask task, ByteBuffer page) {
        Controller controller = task.controller();
        QueueConnection connection = task.queue().connection();
        // Every node has to report the same serial number for a subsystem.
        UUID serial = UUID.nameUUIDFromBytes(controller.destination().target().getBytes(UTF_8));
        Identify.Controller.SERIAL.putPadded(page, HexFormat.of().toHexDigits(serial.getMostSignificantBits()));
        Identify.Controller.MODEL.putPadded(page, Identify.Controller.BLOCKLANE_MODEL);
        Identify.Controller.FIRMWARE.putPadded(
                page, controller.target().options().version());
        Identify.Controller.SUBSYSTEM_NQN.putTerminated(page, controller.subsystemNqn());
        Identify.Controller.ID.put(page, controller.id());
        Identify.Controller.VERSION.put(page, FabricsCommands.VERSION);
        Identify.Controller.HAS_LOG_OFFSETS.put(page, true);
        Identify.Controller.EVENT_REQUEST_LIMIT.put(page, Events.MAX_REQUESTS - 1);
        Identify.Controller.KEEP_ALIVE_DECISECONDS.put(page, 1);
        Identify.Controller.MAX_COMMANDS.put(page, NvmeQueue.MAX_ENTRIES);
        Identify.Controller.HAS_SGLS.put(page, true);
        Identify.Controller.HAS_SGL_OFFSETS.put(page, true);
        Identify.Controller.HAS_KEYED_SGLS.put(page, connection.transport().isRdma());
        Identify.Controller.HAS_TRANSPORT_SGLS.put(page, !connection.transport().isRdma());
        if (controller.isDiscovery()) {
            Identify.Controller.TYPE.put(page, Identify.Controller.DISCOVERY_CONTROLLER);
            Identify.Controller.MAX_TRANSFER_SHIFT.put(page, shiftOf(NvmeQueue.MAX_ADMIN_TRANSFER / Identify.PAGE));
            Identify.Controller.OPTIONAL_EVENTS.put(page, Events.Kind.DISCOVERY_CHANGED.enableBit());
        } else {
            ioController(connection, page);
            if (controller.target().exports().node() != 0) {
                asymmetricAccess(page);
            }
        }
    }

    private static void ioController(QueueConnection connection, ByteBuffer page) {
        Identify.Controller.TYPE.put(page, Identify.Controller.IO_CONTROLLER);
        Identify.Controller.MAX_TRANSFER_SHIFT.put(page, shiftOf(Volume.MAX_TRANSFER / Identify.PAGE));
        Identify.Controller.OPTIONAL_EVENTS.put(page, Events.Kind.NAMESPACE_CHANGED.enableBit());
        Identify.Controller.RETRY_DELAY_DECISECONDS.put(page, RETRY_DELAY_DECISECONDS);
        Identify.Controller.ABORT_LIMIT.put(page, CONCURRENT_ABORTS - 1);
        Identify.Controller.FIRMWARE_SLOTS.put(page, 1);
        Identify.Controller.MIN_SQE_SHIFT.put(page, shiftOf(Sqe.SIZE));
        Identify.Controller.MAX_SQE_SHIFT.put(page, shiftOf(Sqe.SIZE));
        Identify.Controller.MIN_CQE_SHIFT.put(page, shiftOf(Cqe.SIZE));
        Identify.Controller.MAX_CQE_SHIFT.put(page, shiftOf(Cqe.SIZE));
        Identify.Controller.MAX_NSID.put(page, Controller.MAX_NSID);
        Identify.Controller.MAX_NAMESPACES.put(page, Controller.MAX_NSID);
        Identify.Controller.FLUSH_OF_ALL.put(page, Identify.Controller.FLUSH_OF_ALL_UNSUPPORTED);
        Identify.Controller.COMMAND_CAPSULE_SIZE.put(
                page, (Sqe.SIZE + connection.inCapsuleBytes()) / Identify.Controller.CAPSULE_UNIT);
        Identify.Controller.RESPONSE_CAPSULE_SIZE.put(page, Cqe.SIZE / Identify.Controller.CAPSULE_UNIT);
        Identify.Controller.MAX_SGL_DESCRIPTORS.put(page, 1);
        Stream.of(
                        Identify.Controller.MANY_PORTS,
                        Identify.Controller.MANY_CONTROLLERS,
                        Identify.Controller.LONG_HOST_IDS,
                        Identify.Controller.FIRMWARE_READ_ONLY,
                        Identify.Controller.HAS_EFFECTS_LOG,
                        Identify.Controller.HAS_COMPARE,
                        Identify.Controller.HAS_DATASET_MANAGEMENT,
                        Identify.Controller.HAS_WRITE_ZEROES,
                        Identify.Controller.HAS_FEATURE_SELECT,
                        Identify.Controller.HAS_RESERVATIONS,
                        Identify.Controller.HAS_COMPARE_AND_WRITE,
                        // A host reads this once for all namespaces, and a write-back volume may be added later.
                        // Without it, Linux would never flush that volume.
                        Identify.Controller.HAS_WRITE_CACHE)
                .forEach(flag -> flag.put(page, true));
    }

    private static void asymmetricAccess(ByteBuffer page) {
        Identify.Controller.OPTIONAL_EVENTS.put(
                page, Identify.Controller.OPTIONAL_EVENTS.get(page) | Events.Kind.ANA_CHANGED.enableBit());
        Identify.Controller.ANA_TRANSITION_SECONDS.put(page, ANA_TRANSITION_SECONDS);
        Identify.Controller.MAX_ANA_GROUP.put(page, ANA_GROUP);
        Identify.Controller.ANA_GROUPS.put(page, 1);
        Stream.of(
                        Identify.Controller.REPORTS_ANA,
                        Identify.Controller.REPORTS_OPTIMIZED,
                        Identify.Controller.REPORTS_INACCESSIBLE,
                        Identify.Controller.REPORTS_CHANGE,
                        Identify.Controller.ANA_GROUP_IS_FIXED)
                .forEach(flag -> flag.put(page, true));
    }

    private static void limits(ByteBuffer page) {
        Identify.NvmController.WRITE_ZEROES_SHIFT.put(page, shiftOf(MAX_ZEROED_BYTES / Identify.PAGE));
        Identify.NvmController.MAX_RANGES.put(page, MAX_RANGES);
        Identify.NvmController.MAX_RANGE_BLOCKS.put(page, MAX_RANGE_BLOCKS);
        Identify.NvmController.MAX_DEALLOCATED_BLOCKS.put(page, MAX_RANGE_BLOCKS);
    }

    private static void requireValidNsid(NvmeTask task) throws CommandFailure {
        if (task.nsid() < 1 || task.nsid() > Controller.MAX_NSID) {
            throw new CommandFailure(Status.INVALID_NAMESPACE);
        }
    }

    /** A namespace that the host does not have is all zeros. */
    private static void namespace(NvmeTask task, ByteBuffer page) throws CommandFailure {
        requireValidNsid(task);
        NamespacePath path = task.controller().path(task.nsid());
        if (path == null) {
            return;
        }
        VolumeSpec spec = path.volume().spec();
        Stream.of(Identify.Namespace.BLOCKS, Identify.Namespace.CAPACITY, Identify.Namespace.UTILIZATION)
                .forEach(size -> size.put(page, spec.size() / spec.blockSize()));
        Identify.Namespace.blockShift(0).put(page, shiftOf(spec.blockSize()));
        // Linux takes the smaller of the atomic and the preferred size as the physical block.
        Stream.of(
                        Identify.Namespace.ATOMIC_WRITE,
                        Identify.Namespace.ATOMIC_WRITE_ON_POWER_LOSS,
                        Identify.Namespace.ATOMIC_BOUNDARY,
                        Identify.Namespace.ATOMIC_BOUNDARY_ON_POWER_LOSS,
                        Identify.Namespace.WRITE_GRANULARITY,
                        Identify.Namespace.WRITE_ALIGNMENT,
                        Identify.Namespace.DEALLOCATE_GRANULARITY,
                        Identify.Namespace.DEALLOCATE_ALIGNMENT,
                        Identify.Namespace.OPTIMAL_WRITE)
                .forEach(size -> size.put(page, Volume.PHYSICAL_BLOCK / spec.blockSize() - 1));
        Identify.Namespace.HAS_ATOMIC_SIZES.put(page, true);
        Identify.Namespace.HAS_PREFERRED_SIZES.put(page, true);
        Identify.Namespace.IS_SHARED.put(page, true);
        Identify.Namespace.RESERVATION_CAPABILITIES.put(page, Identify.Namespace.ALL_RESERVATION_CAPABILITIES);
        Identify.Namespace.DEALLOCATED_READS.put(page, Identify.Namespace.READS_ZEROS);
        Identify.Namespace.WRITE_ZEROES_DEALLOCATES.put(page, true);
        Identify.Namespace.ANA_GROUP.put(page, path.volume().replication() == null ? 0 : ANA_GROUP);
        Identify.Namespace.WRITE_PROTECTED.put(page, path.isReadOnly());
        Identify.Namespace.NGUID.putHex(
                page, VolumeEntry.nguidOf(path.exported().wwid()));
    }

    /** Lists the namespaces whose ids are above the command's. */
    private static void activeNamespaces(NvmeTask task, ByteBuffer page) throws CommandFailure {
        if (task.nsid() == Sqe.ALL_NAMESPACES || task.nsid() == Sqe.ALL_NAMESPACES - 1) {
            throw new CommandFailure(Status.INVALID_NAMESPACE);
        }
        putNsids(
                page,
                task.controller().paths().stream()
                        .map(NamespacePath::nsid)
                        .filter(nsid -> Integer.compareUnsigned(nsid, task.nsid()) > 0)
                        .toList());
    }

    static void putNsids(ByteBuffer list, List<Integer> nsids) {
        for (int i = 0; i < nsids.size(); i++) {
            Identify.listEntry(i).put(list, nsids.get(i));
        }
    }

    private static void descriptors(NamespacePath path, ByteBuffer page) {
        Identify.Descriptor.TYPE.put(page, Identify.Descriptor.TYPE_NGUID);
        Identify.Descriptor.LENGTH.put(page, Identify.Descriptor.NGUID.length());
        Identify.Descriptor.NGUID.putHex(
                page, VolumeEntry.nguidOf(path.exported().wwid()));
    }
}
