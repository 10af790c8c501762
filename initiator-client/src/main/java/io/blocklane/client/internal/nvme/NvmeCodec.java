package io.blocklane.client.internal.nvme;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.Reservations;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.ReservationChange;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.scsi.ReservationType;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the operations of an I/O queue into NVMe commands, and the controller's answers into outcomes. */
record NvmeCodec(int nsid, int blockSize) {
    private static final int MAX_REGISTRANTS = 1024;

    NvmeCommand encode(Command command) {
        return switch (command.operation()) {
            case READ -> new NvmeCommand(command, range(Io.READ, command), command.data());
            case WRITE -> new NvmeCommand(command, range(Io.WRITE, command), command.data());
            case COMPARE_AND_WRITE -> compareAndWrite(command);
            case DISCARD -> deallocate(command);
            case FLUSH -> new NvmeCommand(command, Sqe.of(Io.FLUSH, nsid), CommandData.NONE);
            case READ_KEYS, READ_RESERVATION -> report(command);
            case CHANGE_RESERVATION -> reserve(command, false);
            case PROBE, READ_SIZE, READ_PORTALS, READ_EXTENTS ->
                throw new IllegalArgumentException("this is for the admin queue");
        };
    }

    private ByteBuffer range(int opcode, Command command) {
        ByteBuffer entry = Sqe.of(opcode, nsid);
        Io.LBA.put(entry, command.offset() / blockSize);
        Io.BLOCKS.put(entry, command.length() / blockSize - 1);
        return entry;
    }

    private NvmeCommand compareAndWrite(Command command) {
        int length = (int) command.length();
        NvmeCommand compare = new NvmeCommand(
                command, range(Io.COMPARE, command), command.data().slice(0, length));
        NvmeCommand write = new NvmeCommand(
                command, range(Io.WRITE, command), command.data().slice(length, length));
        Sqe.FUSE.put(compare.entry, Sqe.FUSED_FIRST);
        Sqe.FUSE.put(write.entry, Sqe.FUSED_SECOND);
        compare.partner = write;
        write.partner = compare;
        return compare;
    }

    private NvmeCommand deallocate(Command command) {
        ByteBuffer entry = Sqe.of(Io.DATASET_MANAGEMENT, nsid);
        Io.Dataset.DEALLOCATE.put(entry, true);
        ByteBuffer range = ByteBuffer.allocate(Io.Dataset.RANGE_SIZE);
        Io.Dataset.RANGE_LBA.put(range, command.offset() / blockSize);
        Io.Dataset.RANGE_BLOCKS.put(range, command.length() / blockSize);
        return new NvmeCommand(command, entry, CommandData.of(range));
    }

    private NvmeCommand report(Command command) {
        int length = (1 + MAX_REGISTRANTS) * Io.Report.RECORD_SIZE;
        ByteBuffer entry = Sqe.of(Io.RESERVATION_REPORT, nsid);
        Io.Report.DWORDS.put(entry, length / Integer.BYTES - 1);
        Io.Report.EXTENDED.put(entry, true);
        return new NvmeCommand(command, entry, CommandData.of(ByteBuffer.allocate(length)));
    }

    /** @param replace whether a registration replaces the path's key, or else is its first */
    private NvmeCommand reserve(Command command, boolean replace) {
        ReservationChange change = command.change();
        ByteBuffer keys = ByteBuffer.allocate(Io.Reservation.KEYS_SIZE);
        Io.Reservation.KEY.put(keys, change.key());
        Io.Reservation.ACTION_KEY.put(keys, change.actionKey());
        ByteBuffer entry =
                switch (change.action()) {
                    case REGISTER -> registration(change, replace);
                    case RESERVE -> action(Io.RESERVATION_ACQUIRE, Io.Reservation.ACQUIRE);
                    case PREEMPT -> action(Io.RESERVATION_ACQUIRE, Io.Reservation.PREEMPT);
                    case PREEMPT_AND_ABORT -> action(Io.RESERVATION_ACQUIRE, Io.Reservation.PREEMPT_AND_ABORT);
                    case RELEASE -> action(Io.RESERVATION_RELEASE, Io.Reservation.RELEASE);
                };
        Io.Reservation.TYPE.put(
                entry,
                change.type() == null
                        ? 0
                        : Io.Reservation.codeOf(
                                ReservationType.valueOf(change.type().name())));
        return new NvmeCommand(
                command,
                entry,
                CommandData.of(change.action() == ReservationChange.Action.RELEASE ? keys.limit(Long.BYTES) : keys));
    }

    private ByteBuffer action(int opcode, int action) {
        ByteBuffer entry = Sqe.of(opcode, nsid);
        Io.Reservation.ACTION.put(entry, action);
        return entry;
    }

    private ByteBuffer registration(ReservationChange change, boolean replace) {
        int action = change.actionKey() == 0
                ? Io.Reservation.UNREGISTER
                : replace ? Io.Reservation.REPLACE : Io.Reservation.REGISTER;
        ByteBuffer entry = action(Io.RESERVATION_REGISTER, action);
        Io.Reservation.IGNORE_KEY.put(entry, action != Io.Reservation.REGISTER);
        Io.Reservation.PERSISTENCE.put(entry, change.persist() ? Io.Reservation.PERSIST : 0);
        return entry;
    }

    /**
     * The command that has to follow this answer, or null. NVMe has no command that registers a key whether or not the
     * path has one, so a first registration that conflicts is sent again as a replacement.
     */
    @Nullable
    NvmeCommand followUp(NvmeCommand answered) {
        return isConflictOf(answered, Io.Reservation.REGISTER) ? reserve(requireNonNull(answered.origin), true) : null;
    }

    private static boolean isConflictOf(NvmeCommand answered, int registerAction) {
        return Status.RESERVATION_CONFLICT.matches(answered.status)
                && Sqe.OPCODE.get(answered.entry) == Io.RESERVATION_REGISTER
                && Io.Reservation.ACTION.get(answered.entry) == registerAction;
    }

    Outcome decode(NvmeCommand answered) {
        Operation operation = requireNonNull(answered.origin).operation();
        NvmeCommand partner = answered.partner;
        // Of two fused commands, the one that was aborted because of the other does not give the reason.
        boolean partnerExplains =
                partner != null && (answered.isSuccess() || Status.FAILED_FUSED_COMMAND.matches(answered.status));
        int status = partner != null && partnerExplains && !partner.isSuccess() ? partner.status : answered.status;
        if (!Status.SUCCESS.matches(status)) {
            return failure(operation, status);
        }
        return switch (operation) {
            case READ_KEYS ->
                Outcome.of(new Outcome.Keys(
                        Io.Report.GENERATION.getInt(answered.memory),
                        registrantsIn(answered.memory).map(Io.Report.KEY::get).toList()));
            case READ_RESERVATION -> reservationIn(answered.memory);
            default -> Outcome.GOOD;
        };
    }

    static Outcome failure(Operation operation, int statusField) {
        Status status = Status.of(statusField).orElse(Status.INTERNAL_ERROR);
        boolean mayHaveRun = status == Status.INTERNAL_PATH_ERROR
                || status == Status.ABORT_REQUESTED
                || status == Status.ABORTED_BY_PREEMPTION;
        if (mayHaveRun && operation.repeat() == Operation.Repeat.NEVER) {
            return new Outcome(
                    new UnknownOutcomeException("the target aborted the command"),
                    Outcome.Advice.NONE,
                    Outcome.Notice.NONE,
                    null);
        }
        Outcome.Advice advice =
                switch (status) {
                    case ANA_INACCESSIBLE, ANA_PERSISTENT_LOSS, ANA_TRANSITION, INTERNAL_PATH_ERROR ->
                        Outcome.Advice.TRY_ANOTHER_PATH;
                    case ABORT_REQUESTED, ABORTED_BY_PREEMPTION, TRANSIENT_TRANSPORT_ERROR, NAMESPACE_NOT_READY ->
                        Status.allowsRetry(statusField) ? Outcome.Advice.RETRY : Outcome.Advice.NONE;
                    case INVALID_FIELD, INVALID_OPCODE -> Outcome.Advice.UNSUPPORTED;
                    default -> Outcome.Advice.NONE;
                };
        return new Outcome(Refusals.of(statusField), advice, Outcome.Notice.NONE, null);
    }

    private static Stream<ByteBuffer> registrantsIn(ByteBuffer report) {
        return IntStream.rangeClosed(1, Math.min(MAX_REGISTRANTS, Io.Report.REGISTRANTS.getInt(report)))
                .mapToObj(i -> report.slice(i * Io.Report.RECORD_SIZE, Io.Report.RECORD_SIZE));
    }

    private static Outcome reservationIn(ByteBuffer report) {
        return Outcome.of(Io.Reservation.typeOf(Io.Report.TYPE.getInt(report))
                .map(type -> new Outcome.Held(
                        Reservations.Type.valueOf(type.name()),
                        registrantsIn(report)
                                .filter(entry -> Io.Report.HOLDS.isSet(entry) && !type.isHeldByAllRegistrants())
                                .map(Io.Report.KEY::get)
                                .findAny()
                                .orElse(0L)))
                .orElse(null));
    }
}
