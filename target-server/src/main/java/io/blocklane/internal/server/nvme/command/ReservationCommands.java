package io.blocklane.internal.server.nvme.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.reservation.NvmeHostId;
import io.blocklane.internal.server.export.reservation.Registrant;
import io.blocklane.internal.server.export.reservation.ReservationChange;
import io.blocklane.internal.server.export.reservation.ReservationStore;
import io.blocklane.internal.server.export.reservation.Reservations;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.CommandStep;
import io.blocklane.internal.server.nvme.controller.Controller;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;

/**
 * Reservation Register, Acquire, Release and Report. They act on the same state as SCSI's persistent reservations, so a
 * host of either protocol can fence a host of the other.
 */
final class ReservationCommands {
    private ReservationCommands() {}

    static void register(NvmeTask task) throws CommandFailure {
        ByteBuffer keys = task.parameters(Io.Reservation.KEYS_SIZE);
        int action = Io.Reservation.ACTION.getInt(task.command());
        long key = Io.Reservation.KEY.get(keys);
        long newKey = action == Io.Reservation.UNREGISTER ? 0 : Io.Reservation.ACTION_KEY.get(keys);
        // The stored state has SCSI's meaning for a key of zero, which is that there is no registration.
        if (action > Io.Reservation.REPLACE || (newKey == 0 && action != Io.Reservation.UNREGISTER)) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        if (action == Io.Reservation.REGISTER) {
            registerAnew(task, newKey);
        } else if (Io.Reservation.IGNORE_KEY.isSet(task.command())) {
            apply(task, ReservationChange.Action.REGISTER_AND_IGNORE, 0, newKey);
        } else if (key == 0) {
            throw new CommandFailure(Status.RESERVATION_CONFLICT);
        } else {
            apply(task, ReservationChange.Action.REGISTER, key, newKey);
        }
    }

    /** Succeeds for a host that has no key yet, and for one that has this key already. */
    private static void registerAnew(NvmeTask task, long key) throws CommandFailure {
        ExportedVolume volume = changeableVolume(task);
        task.await(
                store(task).read(volume),
                state -> same -> apply(
                        task,
                        ReservationChange.Action.REGISTER,
                        state.keyOf(task.controller().registrant()) == 0 ? 0 : key,
                        key));
    }

    static void acquire(NvmeTask task) throws CommandFailure {
        ByteBuffer keys = task.parameters(Io.Reservation.KEYS_SIZE);
        ReservationChange.Action action =
                switch (checkedAction(task)) {
                    case Io.Reservation.ACQUIRE -> ReservationChange.Action.RESERVE;
                    case Io.Reservation.PREEMPT -> ReservationChange.Action.PREEMPT;
                    case Io.Reservation.PREEMPT_AND_ABORT -> ReservationChange.Action.PREEMPT_AND_ABORT;
                    default -> throw new CommandFailure(Status.INVALID_FIELD);
                };
        apply(task, action, Io.Reservation.KEY.get(keys), Io.Reservation.ACTION_KEY.get(keys));
    }

    static void release(NvmeTask task) throws CommandFailure {
        ReservationChange.Action action =
                switch (checkedAction(task)) {
                    case Io.Reservation.RELEASE -> ReservationChange.Action.RELEASE;
                    case Io.Reservation.CLEAR -> ReservationChange.Action.CLEAR;
                    default -> throw new CommandFailure(Status.INVALID_FIELD);
                };
        apply(task, action, Io.Reservation.KEY.get(task.parameters(Long.BYTES)), 0);
    }

    /** Since NVMe 1.3, only Reservation Register may ignore the host's key. */
    private static int checkedAction(NvmeTask task) throws CommandFailure {
        if (Io.Reservation.IGNORE_KEY.isSet(task.command())) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        return Io.Reservation.ACTION.getInt(task.command());
    }

    private static void apply(NvmeTask task, ReservationChange.Action action, long key, long actionKey)
            throws CommandFailure {
        ReservationChange change = new ReservationChange(
                action,
                task.controller().registrant(),
                key,
                actionKey,
                Io.Reservation.typeOf(Io.Reservation.TYPE.getInt(task.command()))
                        .orElse(null),
                true,
                null,
                false);
        task.await(store(task).apply(changeableVolume(task), change), done -> CommandStep.DONE);
    }

    private static ReservationStore store(NvmeTask task) {
        return task.controller().target().exports().reservations();
    }

    /** Refuses a read-only path, because a read-only host could otherwise lock out the hosts that write. */
    private static ExportedVolume changeableVolume(NvmeTask task) throws CommandFailure {
        if (task.path().isReadOnly()) {
            throw new CommandFailure(Status.NAMESPACE_WRITE_PROTECTED);
        }
        return unreservedVolume(task);
    }

    private static ExportedVolume unreservedVolume(NvmeTask task) throws CommandFailure {
        if (task.path().exported().hasSessionReservation()) {
            task.controller()
                    .target()
                    .exports()
                    .refusals()
                    .refused(
                            "a reservation command",
                            task.controller().host().describe(),
                            "a SCSI host holds the volume with RESERVE, which has no key, so NVMe can neither show nor preempt it");
            throw new CommandFailure(Status.RESERVATION_CONFLICT);
        }
        return task.path().exported();
    }

    static void report(NvmeTask task) throws CommandFailure {
        if (!Io.Report.EXTENDED.isSet(task.command())) {
            throw new CommandFailure(Status.INCONSISTENT_HOST_ID_FORMAT);
        }
        long length = (Io.Report.DWORDS.get(task.command()) + 1) * Integer.BYTES;
        task.await(
                store(task).read(unreservedVolume(task)),
                state -> same -> task.reply(describe(task.controller(), state), length));
    }

    private static ByteBuffer describe(Controller controller, Reservations state) {
        List<Reservations.Registration> registrations = state.registrations();
        ByteBuffer report = ByteBuffer.allocate((1 + registrations.size()) * Io.Report.RECORD_SIZE);
        Io.Report.GENERATION.put(report, state.generation());
        Io.Report.TYPE.put(
                report,
                state.held() == null ? 0 : Io.Reservation.codeOf(state.held().type()));
        Io.Report.REGISTRANTS.put(report, registrations.size());
        Io.Report.PERSISTS.put(report, true);
        for (int i = 0; i < registrations.size(); i++) {
            ByteBuffer entry = report.slice((1 + i) * Io.Report.RECORD_SIZE, Io.Report.RECORD_SIZE);
            Registrant registrant = registrations.get(i).registrant();
            Io.Report.CONTROLLER_ID.put(
                    entry,
                    controller.target().controllerIdOf(registrant, controller).orElse(Fabrics.Connect.ANY_CONTROLLER));
            Io.Report.HOLDS.put(entry, state.holds(registrant));
            Io.Report.KEY.put(entry, registrations.get(i).key());
            Io.Report.HOST_ID.putHex(entry, hostIdOf(registrant));
        }
        return report;
    }

    /** A SCSI path has no host identifier, so it is shown under one that derives from its ports. */
    private static String hostIdOf(Registrant registrant) {
        return registrant instanceof NvmeHostId host
                ? host.hostId()
                : UUID.nameUUIDFromBytes(registrant.toString().getBytes(UTF_8))
                        .toString()
                        .replace("-", "");
    }
}
