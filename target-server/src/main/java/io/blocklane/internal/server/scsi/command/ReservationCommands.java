package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.ReservationType;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.Reserve.Capabilities;
import io.blocklane.internal.proto.scsi.Reserve.FullStatus;
import io.blocklane.internal.proto.scsi.Reserve.In;
import io.blocklane.internal.proto.scsi.Reserve.Out;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.reservation.NexusId;
import io.blocklane.internal.server.export.reservation.Registrant;
import io.blocklane.internal.server.export.reservation.ReservationChange;
import io.blocklane.internal.server.export.reservation.Reservations;
import io.blocklane.internal.server.export.reservation.Reservations.Registration;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CommandStep;
import io.blocklane.internal.server.scsi.core.ReservationConflict;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/** RESERVE, RELEASE, and PERSISTENT RESERVE IN and OUT. */
final class ReservationCommands {
    private static final int MAX_LIST_SIZE = 512;

    private ReservationCommands() {}

    static void reserve(ScsiTask task) throws CheckCondition {
        requireWritable(task);
        if (!yieldsToPersistentReservations(task) && !task.nexus().core().reserve(task.path())) {
            throw new ReservationConflict();
        }
    }

    static void release(ScsiTask task) throws CheckCondition {
        if (!yieldsToPersistentReservations(task)) {
            task.path().unit().exported().releaseSessionReservation(task.nexus().id());
        }
    }

    /**
     * Returns whether RESERVE or RELEASE must succeed without effect. Once any nexus is registered, these commands do
     * nothing for a nexus that the persistent reservation admits, and conflict for every other nexus.
     */
    private static boolean yieldsToPersistentReservations(ScsiTask task) throws CheckCondition {
        if (!task.cdb().form().isShort()) {
            CheckCondition.requireZero(task.cdb(), Reserve.THIRD_PARTY);
        }
        Reservations state = task.path().unit().exported().reservations();
        if (!state.registrations().isEmpty()
                && !state.hasFullAccess(task.nexus().id())) {
            throw new ReservationConflict();
        }
        return !state.registrations().isEmpty();
    }

    /** Refuses a read-only path, because a read-only host could otherwise lock out the hosts that write. */
    private static void requireWritable(ScsiTask task) throws CheckCondition {
        if (task.path().isReadOnly()) {
            throw new CheckCondition(Sense.WRITE_PROTECTED);
        }
    }

    private static ExportedVolume unreservedVolume(ScsiTask task) throws CheckCondition {
        if (task.path().unit().exported().hasSessionReservation()) {
            throw new ReservationConflict();
        }
        return task.path().unit().exported();
    }

    static void persistentIn(ScsiTask task) throws CheckCondition {
        task.await(
                task.nexus().core().exports().reservations().read(unreservedVolume(task)),
                state -> read -> describe(read, state));
    }

    private static void describe(ScsiTask task, Reservations state) throws CheckCondition {
        task.reply(
                switch (task.cdb().getInt(Cdb.SERVICE_ACTION)) {
                    case In.READ_KEYS ->
                        list(
                                state,
                                state.registrations().stream()
                                        .map(entry ->
                                                ByteBuffer.allocate(Long.BYTES).putLong(0, entry.key())));
                    case In.READ_RESERVATION ->
                        list(state, Stream.ofNullable(state.held()).map(held -> reservation(state, held)));
                    case In.READ_FULL_STATUS ->
                        list(state, state.registrations().stream().map(entry -> fullStatus(state, entry)));
                    default -> capabilities(state, task.nexus().id());
                },
                task.cdb().count());
    }

    private static ByteBuffer list(Reservations state, Stream<ByteBuffer> entries) {
        List<ByteBuffer> all = entries.toList();
        ByteBuffer reply = ByteBuffer.allocate(In.HEADER_SIZE
                        + all.stream().mapToInt(ByteBuffer::limit).sum())
                .position(In.HEADER_SIZE);
        In.GENERATION.put(reply, state.generation());
        In.ADDITIONAL_LENGTH.putLengthOfRest(reply);
        all.forEach(reply::put);
        return reply;
    }

    private static ByteBuffer reservation(Reservations state, Reservations.Held held) {
        ByteBuffer entry = ByteBuffer.allocate(Reserve.Held.SIZE);
        Reserve.Held.KEY.put(entry, held.type().isHeldByAllRegistrants() ? 0 : state.keyOf(held.holder()));
        Reserve.Held.TYPE.put(entry, held.type().code);
        return entry;
    }

    private static ByteBuffer fullStatus(Reservations state, Registration registration) {
        Registrant registrant = registration.registrant();
        byte[] transportId = TransportIds.encode(registrant);
        ByteBuffer entry =
                ByteBuffer.allocate(FullStatus.SIZE + transportId.length).put(FullStatus.SIZE, transportId);
        FullStatus.KEY.put(entry, registration.key());
        if (state.held() != null && state.holds(registrant)) {
            FullStatus.HOLDER.put(entry, true);
            FullStatus.TYPE.put(entry, state.held().type().code);
        }
        FullStatus.RELATIVE_PORT.put(entry, registrant instanceof NexusId nexus ? nexus.relativePort() : 0);
        FullStatus.TRANSPORT_ID_LENGTH.putLengthOfRest(entry);
        return entry;
    }

    private static ByteBuffer capabilities(Reservations state, NexusId nexus) {
        ByteBuffer reply = ByteBuffer.allocate(Capabilities.SIZE);
        Capabilities.LENGTH.put(reply, Capabilities.SIZE);
        Capabilities.COMPATIBLE_HANDLING.put(reply, true);
        // On a single server, an initiator port can only ever reach one target port, that of its own protocol.
        Capabilities.ALL_TARGET_PORTS.put(reply, nexus.node() == 0);
        Capabilities.CAN_PERSIST.put(reply, true);
        Capabilities.PERSISTS.put(reply, state.persistRequested());
        Capabilities.TYPES_VALID.put(reply, true);
        Capabilities.TYPES.put(reply, Capabilities.ALL_SIX_TYPES);
        return reply;
    }

    static void persistentOut(ScsiTask task) throws CheckCondition {
        ExportedVolume volume = unreservedVolume(task);
        requireWritable(task);
        task.await(task.nexus().core().exports().reservations().apply(volume, parse(task)), done -> CommandStep.DONE);
    }

    private static ReservationChange parse(ScsiTask task) throws CheckCondition {
        int action = task.cdb().getInt(Cdb.SERVICE_ACTION);
        long length = task.cdb().get(Out.LIST_LENGTH);
        if (length < Out.LIST_SIZE || length > MAX_LIST_SIZE) {
            throw new CheckCondition(Sense.PARAMETER_LIST_LENGTH_ERROR);
        }
        ByteBuffer list = task.parameters(length);
        NexusId from = task.nexus().id();
        ReservationType type = task.cdb().isSet(Out.SCOPE)
                ? null
                : ReservationType.of(task.cdb().getInt(Out.TYPE));
        if (action == Out.REGISTER_AND_MOVE) {
            NexusId destination = TransportIds.decode(
                            list.slice(Out.LIST_SIZE, list.limit() - Out.LIST_SIZE),
                            from.target(),
                            Out.MOVE_RELATIVE_PORT.getInt(list))
                    .filter(nexus -> nexus.relativePort() == Out.MOVE_RELATIVE_PORT.get(list)
                            && task.nexus().core().exports().hasNode(nexus.node()))
                    .orElse(null);
            return new ReservationChange(
                    ReservationChange.Action.of(action),
                    from,
                    Out.KEY.get(list),
                    Out.ACTION_KEY.get(list),
                    type,
                    Out.MOVE_PERSIST.isSet(list),
                    destination,
                    Out.MOVE_UNREGISTERS.isSet(list));
        }
        boolean registers = action == Out.REGISTER || action == Out.REGISTER_AND_IGNORE;
        if (Out.NAMES_INITIATORS.isSet(list) || (registers && from.node() != 0 && Out.ALL_TARGET_PORTS.isSet(list))) {
            throw new CheckCondition(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        }
        if (length != Out.LIST_SIZE) {
            throw new CheckCondition(Sense.PARAMETER_LIST_LENGTH_ERROR);
        }
        return new ReservationChange(
                ReservationChange.Action.of(action),
                from,
                Out.KEY.get(list),
                Out.ACTION_KEY.get(list),
                type,
                Out.PERSIST.isSet(list),
                null,
                false);
    }
}
