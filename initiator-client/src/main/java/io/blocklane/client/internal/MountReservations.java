package io.blocklane.client.internal;

import com.kenai.jffi.Type;
import io.blocklane.client.Reservations;
import io.blocklane.internal.proto.scsi.ReservationType;
import io.blocklane.internal.proto.scsi.Reserve;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A mount's reservations, through its shared queue. */
public record MountReservations(Disk disk, SharedQueue queue, Duration deadline) implements Reservations {
    private ReservationCommands along(int rail) {
        return new ReservationCommands(command -> queue.run(command, rail, deadline));
    }

    private ReservationCommands anyRail() {
        return along(Request.ANY_RAIL);
    }

    private long key() {
        long key = disk.registration.key().value;
        if (key == 0) {
            throw new IllegalStateException("register a key first");
        }
        return key;
    }

    @Override
    public void register(long key) throws IOException {
        if (key == 0) {
            throw new IllegalArgumentException("a reservation key cannot be 0");
        }
        anyRail().register(key);
        spread(key);
    }

    /** Each path registers before its next command. The other queues' paths do when they are next used. */
    private void spread(long key) throws IOException {
        disk.registration.set(key);
        for (int rail : liveRails()) {
            along(rail).readKeys();
        }
    }

    private List<Integer> liveRails() {
        return IntStream.range(0, disk.rails.size())
                .filter(rail -> disk.rails.get(rail).isUp())
                .boxed()
                .toList();
    }

    /** Preempting our own key reaches the paths that are down, or that other threads own. */
    @Override
    public void unregister() throws IOException {
        long key = key();
        if (anyRail().readKeys().keys().contains(key)) {
            int type = anyRail()
                    .readReservation()
                    .map(ReservationCommands.Held::type)
                    .orElse(code(Type.WRITE_EXCLUSIVE));
            anyRail().change(Reserve.Out.PREEMPT, type, key, key);
        }
        spread(0);
    }

    @Override
    public void reserve(Type type) throws IOException {
        if (!anyRail().readReservation().equals(Optional.of(new ReservationCommands.Held(checkedCode(type), key())))) {
            anyRail().change(Reserve.Out.RESERVE, code(type), key(), 0);
        }
    }

    /** Only the path that reserved can release, and from the others it does nothing. */
    @Override
    public void release() throws IOException {
        long key = key();
        Optional<ReservationCommands.Held> held = anyRail().readReservation();
        if (held.isEmpty()) {
            return;
        }
        for (int rail : liveRails()) {
            along(rail).change(Reserve.Out.RELEASE, held.get().type(), key, 0);
        }
        if (anyRail().readReservation().filter(still -> still.key() == key).isPresent()) {
            throw new IOException(
                    "the reservation belongs to a path that is down, or to an earlier mount: unregister instead");
        }
    }

    @Override
    public void preempt(long victim, Type type) throws IOException {
        long key = key();
        anyRail().change(Reserve.Out.PREEMPT_AND_ABORT, checkedCode(type), key, victim);
        // Preempting our own key, or all keys, takes our other paths' registrations too.
        spread(key);
    }

    @Override
    public State state() throws IOException {
        return new State(
                anyRail().readKeys().keys(),
                anyRail()
                        .readReservation()
                        .flatMap(held -> Stream.of(Type.values())
                                .filter(type -> code(type) == held.type())
                                .findAny()
                                .map(type -> new Holder(held.key(), type))));
    }

    private int checkedCode(Type type) {
        if (disk.rails.size() > 1 && (type == Type.WRITE_EXCLUSIVE || type == Type.EXCLUSIVE_ACCESS)) {
            throw new IllegalArgumentException(
                    type + " admits one path only: with several rails, use a type for registrants");
        }
        return code(type);
    }

    private static int code(Type type) {
        return ReservationType.valueOf(type.name()).code;
    }
}
