package io.blocklane.internal.server.nvme.command;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.Controller;
import io.blocklane.internal.server.nvme.controller.DiscoveryLog;
import io.blocklane.internal.server.nvme.controller.Events;
import io.blocklane.internal.server.nvme.controller.NamespacePath;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.server.nvme.controller.Statuses;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.List;

/** Get Log Page. */
final class LogPages {
    private static final int FULL_SPARE_PERCENT = 100;

    private LogPages() {}

    static void get(NvmeTask task) throws CommandFailure {
        Controller controller = task.controller();
        int id = LogPage.ID.getInt(task.command());
        boolean retain = LogPage.RETAIN_EVENT.isSet(task.command());
        long length = (LogPage.DWORDS.get(task.command()) + 1) * Integer.BYTES;
        long offset = LogPage.OFFSET.get(task.command());
        // These checks come first, because reading some of the logs removes their entries.
        task.transferExactly(length);
        if (offset < 0 || offset % Integer.BYTES != 0) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        if (controller.isDiscovery() != (id == LogPage.DISCOVERY)) {
            throw new CommandFailure(Status.INVALID_LOG_PAGE);
        }
        task.reply(
                controller.isDiscovery()
                        ? discovery(controller, offset, (int) length)
                        : from(offset, page(task, id, retain)),
                length);
        if (!retain) {
            controller.events().unmask(id);
        }
    }

    private static ByteBuffer from(long offset, ByteBuffer page) throws CommandFailure {
        if (offset > page.limit()) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        return page.position((int) offset).slice();
    }

    private static ByteBuffer page(NvmeTask task, int id, boolean retain) throws CommandFailure {
        Controller controller = task.controller();
        return switch (id) {
            // No status that is sent here refers to an entry of the error log, so that log is always empty.
            case LogPage.ERRORS -> ByteBuffer.allocate(LogPage.ERROR_ENTRY_SIZE);
            case LogPage.HEALTH -> health(controller);
            case LogPage.FIRMWARE_SLOTS -> firmware(controller);
            case LogPage.CHANGED_NAMESPACES -> changedNamespaces(controller, retain);
            case LogPage.COMMAND_EFFECTS -> effects(controller);
            case LogPage.ANA -> ana(controller, LogPage.ANA_GROUPS_ONLY.isSet(task.command()));
            case LogPage.RESERVATION_NOTICE -> reservationNotice(controller);
            case LogPage.PATHS -> paths(controller.target().exports(), task.findPath());
            default -> throw new CommandFailure(Status.INVALID_LOG_PAGE);
        };
    }

    /** The counts are those of this controller. */
    private static ByteBuffer health(Controller controller) {
        ByteBuffer page = ByteBuffer.allocate(LogPage.Health.SIZE);
        TrafficCounters traffic = controller.attachment().traffic();
        TrafficCounters.Totals read = traffic.totals(TrafficCounters.Operation.READ);
        TrafficCounters.Totals written = traffic.totals(TrafficCounters.Operation.WRITE);
        LogPage.Health.MEDIA_READ_ONLY.put(
                page,
                controller.paths().stream().anyMatch(path -> !path.volume().isReady()));
        LogPage.Health.SPARE_PERCENT.put(page, FULL_SPARE_PERCENT);
        LogPage.Health.UNITS_READ.put(page, unitsOf(read));
        LogPage.Health.UNITS_WRITTEN.put(page, unitsOf(written));
        LogPage.Health.READS.put(page, read.latencies().count());
        LogPage.Health.WRITES.put(page, written.latencies().count());
        LogPage.Health.MEDIA_ERRORS.put(page, traffic.failures(TrafficCounters.Fault.DAMAGED));
        return page;
    }

    private static long unitsOf(TrafficCounters.Totals totals) {
        return (totals.bytes() + LogPage.Health.UNIT_BYTES - 1) / LogPage.Health.UNIT_BYTES;
    }

    private static ByteBuffer firmware(Controller controller) {
        ByteBuffer page = ByteBuffer.allocate(LogPage.Firmware.SIZE);
        LogPage.Firmware.ACTIVE_SLOT.put(page, 1);
        LogPage.Firmware.FIRST_REVISION.putPadded(
                page, controller.target().options().version());
        return page;
    }

    private static ByteBuffer changedNamespaces(Controller controller, boolean retain) {
        ByteBuffer page = ByteBuffer.allocate(LogPage.CHANGED_NAMESPACES_SIZE);
        IdentifyCommand.putNsids(page, controller.events().changedNamespaces(retain));
        return page;
    }

    private static ByteBuffer effects(Controller controller) {
        ByteBuffer page = ByteBuffer.allocate(LogPage.Effects.SIZE);
        for (int opcode = 0; opcode < LogPage.Effects.OPCODES; opcode++) {
            LogPage.Effects.ofAdmin(opcode)
                    .put(page, AdminCommands.find(controller, opcode) == null ? 0 : LogPage.Effects.SUPPORTED);
            LogPage.Effects.ofIo(opcode).put(page, IoCommands.effectsOf(opcode));
        }
        return page;
    }

    private static ByteBuffer ana(Controller controller, boolean groupsOnly) throws CommandFailure {
        List<NamespacePath> paths = controller.paths();
        if (controller.target().exports().node() == 0) {
            throw new CommandFailure(Status.INVALID_LOG_PAGE);
        }
        // The count is read before the state, so that a change between the two leaves a higher count for the next read.
        long changes = controller.ana().changeCount();
        Status access = Statuses.ofPath(paths.get(0).volume());
        controller.ana().report(access == Status.SUCCESS);
        List<Integer> nsids =
                groupsOnly ? List.of() : paths.stream().map(NamespacePath::nsid).toList();
        ByteBuffer page =
                ByteBuffer.allocate(LogPage.Ana.HEADER_SIZE + LogPage.Ana.GROUP_SIZE + nsids.size() * Integer.BYTES);
        LogPage.Ana.CHANGE_COUNT.put(page, changes);
        LogPage.Ana.GROUPS.put(page, 1);
        ByteBuffer group = page.position(LogPage.Ana.HEADER_SIZE).slice();
        LogPage.Ana.GROUP_ID.put(group, IdentifyCommand.ANA_GROUP);
        LogPage.Ana.GROUP_NAMESPACES.put(group, nsids.size());
        LogPage.Ana.GROUP_CHANGE_COUNT.put(group, changes + 1);
        LogPage.Ana.GROUP_STATE.put(
                group,
                switch (access) {
                    case SUCCESS -> LogPage.Ana.OPTIMIZED;
                    case ANA_TRANSITION -> LogPage.Ana.CHANGE;
                    default -> LogPage.Ana.INACCESSIBLE;
                });
        IdentifyCommand.putNsids(group.position(LogPage.Ana.GROUP_SIZE).slice(), nsids);
        return page;
    }

    private static ByteBuffer reservationNotice(Controller controller) {
        ByteBuffer page = ByteBuffer.allocate(LogPage.ReservationNotice.SIZE);
        List<Events.ReservationNotice> notices = controller.events().takeReservationNotice();
        if (!notices.isEmpty()) {
            LogPage.ReservationNotice.COUNT.put(page, notices.get(0).number());
            LogPage.ReservationNotice.TYPE.put(page, notices.get(0).type());
            LogPage.ReservationNotice.NSID.put(page, notices.get(0).nsid());
            LogPage.ReservationNotice.FURTHER_PAGES.put(page, notices.size() - 1);
        }
        return page;
    }

    private static ByteBuffer paths(Exports exports, NamespacePath path) {
        StringBuilder text = new StringBuilder(exports.node() == 0 ? "" : "node " + exports.node() + "\n");
        text.append("wwid " + path.exported().wwid() + "\n");
        exports.lanes().all().forEach(lane -> text.append("lane " + lane.name() + " " + lane.typeOfService() + "\n"));
        exports.catalog()
                .describePortals(path.exported().group(), Transport.labelsOf(Transport::isNvme))
                .forEach(portal -> text.append("portal " + portal + "\n"));
        return US_ASCII.encode(text.toString());
    }

    /** Builds only the records that the command asks for, since the whole log can have many thousands. */
    private static ByteBuffer discovery(Controller controller, long offset, int length) throws CommandFailure {
        int size = LogPage.Discovery.RECORD_SIZE;
        DiscoveryLog.Content log = controller.discoveryLog().read(offset == 0);
        ByteBuffer records = ByteBuffer.allocate((length / size + 2) * size);
        for (long index = offset / size; index <= log.entries().size() && records.hasRemaining(); index++) {
            ByteBuffer record = records.slice(records.position(), size);
            records.position(records.position() + size);
            if (index == 0) {
                LogPage.Discovery.GENERATION.put(record, log.generation());
                LogPage.Discovery.RECORDS.put(record, log.entries().size());
            } else {
                putEntry(
                        record,
                        log.entries().get((int) index - 1),
                        controller.attachment().transport());
            }
        }
        return from(offset % size, records);
    }

    private static void putEntry(ByteBuffer record, DiscoveryLog.Entry entry, Transport transport) {
        InetAddress address = entry.portal().getAddress();
        LogPage.Discovery.TRANSPORT.put(record, transport.isRdma() ? LogPage.Discovery.RDMA : LogPage.Discovery.TCP);
        LogPage.Discovery.ADDRESS_FAMILY.put(
                record, address instanceof Inet6Address ? LogPage.Discovery.IPV6 : LogPage.Discovery.IPV4);
        LogPage.Discovery.SUBSYSTEM_TYPE.put(record, LogPage.Discovery.NVM_SUBSYSTEM);
        LogPage.Discovery.FLOW_CONTROL_OPTIONAL.put(record, true);
        LogPage.Discovery.PORT_ID.put(record, entry.portId());
        LogPage.Discovery.CONTROLLER_ID.put(record, Fabrics.Connect.ANY_CONTROLLER);
        LogPage.Discovery.MAX_ADMIN_QUEUE_SIZE.put(record, NvmeQueue.MAX_ENTRIES);
        LogPage.Discovery.PORT.putPadded(record, Integer.toString(entry.portal().getPort()));
        LogPage.Discovery.ADDRESS.putPadded(record, IpAddresses.format(address));
        LogPage.Discovery.SUBSYSTEM_NQN.putTerminated(record, entry.subsystemNqn());
        if (transport.isRdma()) {
            LogPage.Discovery.RDMA_QUEUE_PAIR_TYPE.put(record, LogPage.Discovery.RELIABLE_CONNECTED);
            LogPage.Discovery.RDMA_PROVIDER.put(record, LogPage.Discovery.ANY_PROVIDER);
            LogPage.Discovery.RDMA_CONNECTION_SERVICE.put(record, LogPage.Discovery.RDMA_CM);
        }
    }
}
