package io.blocklane.client.internal.scsi;

import io.blocklane.client.Extent;
import io.blocklane.client.Reservations;
import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.ReservationChange;
import io.blocklane.internal.proto.scsi.Alua;
import io.blocklane.internal.proto.scsi.Capacity;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.LbaStatus;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ReservationType;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.Unmap;
import io.blocklane.internal.proto.scsi.Verify;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Turns operations into SCSI commands (SBC-3 and SPC-4), and the target's answers into outcomes. */
record ScsiCodec(int blockSize) {
    private static final int RESERVATION_REPLY_BYTES = 16 * 1024;

    private static final int EXTENTS_REPLY_BYTES = LbaStatus.HEADER_SIZE + 32 * LbaStatus.DESCRIPTOR_SIZE;

    ScsiCommand encode(Command command) {
        return switch (command.operation()) {
            case READ -> new ScsiCommand(command, range(Opcode.READ_16, command), Direction.IN, command.data());
            case WRITE -> new ScsiCommand(command, range(Opcode.WRITE_16, command), Direction.OUT, command.data());
            case COMPARE_AND_WRITE ->
                new ScsiCommand(
                        command,
                        Cdb.of(Opcode.COMPARE_AND_WRITE)
                                .withLba(command.offset() / blockSize)
                                .with(Verify.COMPARED_BLOCKS, command.length() / blockSize),
                        Direction.OUT,
                        command.data());
            case DISCARD -> unmap(command);
            case FLUSH ->
                new ScsiCommand(command, Cdb.of(Opcode.SYNCHRONIZE_CACHE_10), Direction.NONE, CommandData.NONE);
            case PROBE -> new ScsiCommand(command, Cdb.of(Opcode.TEST_UNIT_READY), Direction.NONE, CommandData.NONE);
            case READ_SIZE -> query(command, CapacityData.query(), Capacity.Sixteen.SIZE);
            case READ_PORTALS -> query(command, SyncCommands.pageQuery(Alua.PORTALS_PAGE), SyncCommands.PAGE_BYTES);
            case READ_EXTENTS ->
                query(
                        command,
                        Cdb.of(Opcode.SERVICE_ACTION_IN_16)
                                .with(Cdb.SERVICE_ACTION, Opcode.GET_LBA_STATUS)
                                .withLba(command.offset() / blockSize)
                                .withCount(EXTENTS_REPLY_BYTES),
                        EXTENTS_REPLY_BYTES);
            case READ_KEYS -> reserveIn(command, Reserve.In.READ_KEYS);
            case READ_RESERVATION -> reserveIn(command, Reserve.In.READ_RESERVATION);
            case CHANGE_RESERVATION -> reserveOut(command);
        };
    }

    private Cdb range(int opcode, Command command) {
        return Cdb.of(opcode).withLba(command.offset() / blockSize).withCount(command.length() / blockSize);
    }

    private static ScsiCommand query(Command command, Cdb cdb, int replyBytes) {
        return new ScsiCommand(command, cdb, Direction.IN, CommandData.of(ByteBuffer.allocate(replyBytes)));
    }

    private ScsiCommand unmap(Command command) {
        ByteBuffer list = ByteBuffer.allocate(Unmap.HEADER_SIZE + Unmap.DESCRIPTOR_SIZE);
        Unmap.DATA_LENGTH.putLengthOfRest(list);
        Unmap.DESCRIPTORS_LENGTH.put(list, Unmap.DESCRIPTOR_SIZE);
        ByteBuffer descriptor = list.slice(Unmap.HEADER_SIZE, Unmap.DESCRIPTOR_SIZE);
        Unmap.LBA.put(descriptor, command.offset() / blockSize);
        Unmap.BLOCKS.put(descriptor, command.length() / blockSize);
        return new ScsiCommand(
                command, Cdb.of(Opcode.UNMAP).withCount(list.limit()), Direction.OUT, CommandData.of(list));
    }

    private static ScsiCommand reserveIn(Command command, int action) {
        return query(
                command,
                Cdb.of(Opcode.PERSISTENT_RESERVE_IN)
                        .with(Cdb.SERVICE_ACTION, action)
                        .withCount(RESERVATION_REPLY_BYTES),
                RESERVATION_REPLY_BYTES);
    }

    private static ScsiCommand reserveOut(Command command) {
        ReservationChange change = command.change();
        ByteBuffer list = ByteBuffer.allocate(Reserve.Out.LIST_SIZE);
        Reserve.Out.KEY.put(list, change.key());
        Reserve.Out.ACTION_KEY.put(list, change.actionKey());
        Reserve.Out.PERSIST.put(list, change.persist());
        int action =
                switch (change.action()) {
                    case REGISTER -> Reserve.Out.REGISTER_AND_IGNORE;
                    case RESERVE -> Reserve.Out.RESERVE;
                    case RELEASE -> Reserve.Out.RELEASE;
                    case PREEMPT -> Reserve.Out.PREEMPT;
                    case PREEMPT_AND_ABORT -> Reserve.Out.PREEMPT_AND_ABORT;
                };
        Cdb cdb = Cdb.of(Opcode.PERSISTENT_RESERVE_OUT)
                .with(Cdb.SERVICE_ACTION, action)
                .with(Reserve.Out.TYPE, change.type() == null ? 0 : codeOf(change.type()))
                .with(Reserve.Out.LIST_LENGTH, list.limit());
        return new ScsiCommand(command, cdb, Direction.OUT, CommandData.of(list));
    }

    private static int codeOf(Reservations.Type type) {
        return ReservationType.valueOf(type.name()).code;
    }

    Outcome decode(Operation operation, ScsiCommand answered) {
        if (!answered.isGood()) {
            return new Outcome(answered.failure(), answered.advice(), answered.notice(), null);
        }
        return switch (operation) {
            case READ, WRITE ->
                answered.residual() == 0
                        ? Outcome.GOOD
                        : failed("the target moved " + (answered.length - answered.residual()) + " of "
                                + answered.length + " bytes");
            case READ_SIZE -> Outcome.of(CapacityData.sizeIn(answered.memory, blockSize));
            case READ_PORTALS -> Outcome.of(new Outcome.Portals(SyncCommands.portalsIn(answered.memory)));
            case READ_EXTENTS -> Outcome.of(extentsIn(answered.memory));
            case READ_KEYS -> Outcome.of(keysIn(answered.memory));
            case READ_RESERVATION -> reservationIn(answered.memory);
            case COMPARE_AND_WRITE, DISCARD, FLUSH, PROBE, CHANGE_RESERVATION -> Outcome.GOOD;
        };
    }

    private Outcome.Extents extentsIn(ByteBuffer reply) {
        long end = Math.min(EXTENTS_REPLY_BYTES, Integer.BYTES + LbaStatus.DATA_LENGTH.get(reply));
        List<Extent> extents = new ArrayList<>();
        for (int at = LbaStatus.HEADER_SIZE; at + LbaStatus.DESCRIPTOR_SIZE <= end; at += LbaStatus.DESCRIPTOR_SIZE) {
            ByteBuffer descriptor = reply.slice(at, LbaStatus.DESCRIPTOR_SIZE);
            extents.add(new Extent(
                    LbaStatus.LBA.get(descriptor) * blockSize,
                    LbaStatus.BLOCKS.get(descriptor) * blockSize,
                    LbaStatus.STATUS.get(descriptor) == LbaStatus.IS_DEALLOCATED));
        }
        return new Outcome.Extents(extents);
    }

    private static Outcome.Keys keysIn(ByteBuffer reply) {
        long bytes =
                Math.min(Reserve.In.ADDITIONAL_LENGTH.get(reply), RESERVATION_REPLY_BYTES - Reserve.In.HEADER_SIZE);
        return new Outcome.Keys(
                (int) Reserve.In.GENERATION.get(reply),
                IntStream.range(0, (int) bytes / Long.BYTES)
                        .mapToObj(i -> reply.getLong(Reserve.In.HEADER_SIZE + i * Long.BYTES))
                        .toList());
    }

    private static Outcome reservationIn(ByteBuffer reply) {
        if (!Reserve.In.ADDITIONAL_LENGTH.isSet(reply)) {
            return Outcome.GOOD;
        }
        ByteBuffer held = reply.slice(Reserve.In.HEADER_SIZE, Reserve.Held.SIZE);
        int code = Reserve.Held.TYPE.getInt(held);
        return Stream.of(Reservations.Type.values())
                .filter(type -> codeOf(type) == code)
                .findAny()
                .map(type -> Outcome.of(new Outcome.Held(type, Reserve.Held.KEY.get(held))))
                .orElseGet(() -> failed("the volume has a reservation of the unknown type " + code));
    }

    private static Outcome failed(String reason) {
        return new Outcome(new IOException(reason), Outcome.Advice.NONE, Outcome.Notice.NONE, null);
    }
}
