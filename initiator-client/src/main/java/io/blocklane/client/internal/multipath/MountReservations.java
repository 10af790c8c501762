package io.blocklane.client.internal.multipath;

import io.blocklane.client.Reservations;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.ReservationChange;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Implements {@link Reservations} by sending commands through the mount's shared queue. */
public record MountReservations(MountState mount, SharedQueue queue, Duration deadline) implements Reservations {
    private ReservationCommands along(int rail) {
        return new ReservationCommands(command -> queue.run(command, rail, deadline));
    }

    private ReservationCommands anyRail() {
        return along(Request.ANY_RAIL);
    }

    private long key() {
        long key = mount.registration.key().value;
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

    /**
     * Makes {@code key} the mount's key. A path registers it before its next command, so one command is sent on each
     * live rail. The paths of other queues register when they are next used.
     */
    private void spread(long key) throws IOException {
        mount.registration.set(key);
        for (int rail : liveRails()) {
            try {
                along(rail).readKeys();
            } catch (RailDownException e) {
                // The path registers when it reconnects, like one that was already known to be down.
            }
        }
    }

    private List<Integer> liveRails() {
        return IntStream.range(0, mount.rails.size())
                .filter(rail -> mount.rails.get(rail).isUp())
                .boxed()
                .toList();
    }

    /** Preempts our own key, because that also unregisters the paths that are down or that other threads own. */
    @Override
    public void unregister() throws IOException {
        long key = key();
        if (anyRail().readKeys().keys().contains(key)) {
            Type type = anyRail().readReservation().map(Outcome.Held::type).orElse(Type.WRITE_EXCLUSIVE);
            anyRail().change(ReservationChange.Action.PREEMPT, type, key, key);
        }
        spread(0);
        if (anyRail().readKeys().keys().contains(key)) {
            throw new IOException(
                    "the key is still registered, on a path that went down: it is removed when that path reconnects");
        }
    }

    @Override
    public void reserve(Type type) throws IOException {
        if (!anyRail().readReservation().equals(Optional.of(new Outcome.Held(checked(type), key())))) {
            anyRail().change(ReservationChange.Action.RESERVE, type, key(), 0);
        }
    }

    /**
     * Sends the release on every live rail. Only the path that made the reservation can release it, and on the other
     * paths the command has no effect.
     */
    @Override
    public void release() throws IOException {
        long key = key();
        Optional<Outcome.Held> held = anyRail().readReservation();
        if (held.isEmpty()) {
            return;
        }
        for (int rail : liveRails()) {
            try {
                along(rail).change(ReservationChange.Action.RELEASE, held.get().type(), key, 0);
            } catch (RailDownException | UnknownOutcomeException e) {
                // This matters only if the path holds the reservation, which is checked below.
            }
        }
        if (anyRail().readReservation().filter(still -> still.key() == key).isPresent()) {
            throw new IOException(
                    "the reservation belongs to a path that is down, or to an earlier mount: unregister instead");
        }
    }

    @Override
    public void preempt(long victim, Type type) throws IOException {
        long key = key();
        anyRail().change(ReservationChange.Action.PREEMPT_AND_ABORT, checked(type), key, victim);
        // Preempting our own key, or all keys, also removes the registrations of our other paths.
        spread(key);
    }

    @Override
    public State state() throws IOException {
        return new State(
                anyRail().readKeys().keys(),
                anyRail().readReservation().map(held -> new Holder(held.key(), held.type())));
    }

    private Type checked(Type type) {
        if (mount.rails.size() > 1 && (type == Type.WRITE_EXCLUSIVE || type == Type.EXCLUSIVE_ACCESS)) {
            throw new IllegalArgumentException(
                    type + " admits one path only: with several rails, use a type for registrants");
        }
        return type;
    }
}
