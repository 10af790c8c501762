package io.blocklane.client.internal;

import io.blocklane.client.ScsiException;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.Sense;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The persistent reservation commands, over whatever runs them. */
record ReservationCommands(Runner runner) {
    private static final int REPLY_BYTES = 16 * 1024;

    interface Runner {
        /** Returns the command's data. */
        ByteBuffer run(Command command) throws IOException;
    }

    /** One key for each registered path. */
    record Keys(int generation, List<Long> keys) {}

    /** @param key 0 if all registrants hold it */
    record Held(int type, long key) {}

    Keys readKeys() throws IOException {
        ByteBuffer reply = read(Reserve.In.READ_KEYS);
        long bytes = Math.min(Reserve.In.ADDITIONAL_LENGTH.get(reply), REPLY_BYTES - Reserve.In.HEADER_SIZE);
        return new Keys(
                (int) Reserve.In.GENERATION.get(reply),
                IntStream.range(0, (int) bytes / Long.BYTES)
                        .mapToObj(i -> reply.getLong(Reserve.In.HEADER_SIZE + i * Long.BYTES))
                        .toList());
    }

    Optional<Held> readReservation() throws IOException {
        ByteBuffer reply = read(Reserve.In.READ_RESERVATION);
        ByteBuffer held = reply.slice(Reserve.In.HEADER_SIZE, Reserve.Held.SIZE);
        return Reserve.In.ADDITIONAL_LENGTH.isSet(reply)
                ? Optional.of(new Held(Reserve.Held.TYPE.getInt(held), Reserve.Held.KEY.get(held)))
                : Optional.empty();
    }

    private ByteBuffer read(int action) throws IOException {
        return runner.run(Command.in(
                Cdb.of(Opcode.PERSISTENT_RESERVE_IN)
                        .with(Cdb.SERVICE_ACTION, action)
                        .withCount(REPLY_BYTES),
                REPLY_BYTES));
    }

    /** A key of 0 unregisters. It is to outlast a loss of power, if the target can do that. */
    void register(long key) throws IOException {
        try {
            change(Reserve.Out.REGISTER_AND_IGNORE, 0, 0, key, true);
        } catch (ScsiException e) {
            if (e.senseKey() != Sense.INVALID_FIELD_IN_PARAMETER_LIST.data().key()) {
                throw e;
            }
            change(Reserve.Out.REGISTER_AND_IGNORE, 0, 0, key, false);
        }
    }

    void change(int action, int type, long key, long actionKey) throws IOException {
        change(action, type, key, actionKey, false);
    }

    private void change(int action, int type, long key, long actionKey, boolean persist) throws IOException {
        ByteBuffer list = ByteBuffer.allocate(Reserve.Out.LIST_SIZE);
        Reserve.Out.KEY.put(list, key);
        Reserve.Out.ACTION_KEY.put(list, actionKey);
        Reserve.Out.PERSIST.put(list, persist);
        Cdb cdb = Cdb.of(Opcode.PERSISTENT_RESERVE_OUT)
                .with(Cdb.SERVICE_ACTION, action)
                .with(Reserve.Out.TYPE, type)
                .with(Reserve.Out.LIST_LENGTH, list.limit());
        runner.run(Command.out(cdb, list, Command.Effect.ONCE));
    }
}
