package io.blocklane.internal.server.export.reservation;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import io.blocklane.internal.proto.scsi.ReservationType;
import io.blocklane.internal.proto.scsi.Reserve.Out;
import io.blocklane.internal.server.export.reservation.ReservationException.Reason;
import io.blocklane.internal.server.export.reservation.Reservations.Held;
import io.blocklane.internal.server.export.reservation.Reservations.Registration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A command that changes the persistent reservations, and the rules for it (SPC-4, PERSISTENT RESERVE OUT). Applying a
 * change is deterministic. It travels between nodes as JSON.
 *
 * @param key the reservation key that the sender claims to have registered
 * @param actionKey the service action reservation key: the new key of a registration, or the key to preempt
 * @param type null if the command's scope or type is not valid, which is an error only for some actions
 * @param destination the registrant that gets the reservation in REGISTER AND MOVE
 */
public record ReservationChange(
        @JsonProperty("action") Action action,
        @JsonProperty("from") Registrant from,
        @JsonProperty("key") long key,
        @JsonProperty("actionKey") long actionKey,
        @JsonProperty("type") @Nullable ReservationType type,
        @JsonProperty("persist") boolean persist,
        @JsonProperty("destination") @Nullable Registrant destination,
        @JsonProperty("unregister") boolean unregister) {
    static final int MAX_REGISTRATIONS = 1024;

    /** Between nodes, an action is encoded as its service action code in SPC. */
    public enum Action {
        REGISTER(Out.REGISTER),
        RESERVE(Out.RESERVE),
        RELEASE(Out.RELEASE),
        CLEAR(Out.CLEAR),
        PREEMPT(Out.PREEMPT),
        PREEMPT_AND_ABORT(Out.PREEMPT_AND_ABORT),
        REGISTER_AND_IGNORE(Out.REGISTER_AND_IGNORE),
        REGISTER_AND_MOVE(Out.REGISTER_AND_MOVE);

        private final int code;

        Action(int code) {
            this.code = code;
        }

        @JsonValue
        int code() {
            return code;
        }

        @JsonCreator
        public static Action of(int code) {
            return Stream.of(values())
                    .filter(action -> action.code == code)
                    .findAny()
                    .orElseThrow();
        }
    }

    /** @param aborted the registrants whose commands PREEMPT AND ABORT must abort */
    record Outcome(Reservations state, Map<Registrant, Notice> notices, Set<Registrant> aborted) {}

    Outcome applyTo(Reservations state) throws ReservationException {
        boolean registering = action == Action.REGISTER || action == Action.REGISTER_AND_IGNORE;
        if ((action != Action.REGISTER_AND_IGNORE && key != state.keyOf(from)) || (!registering && key == 0)) {
            throw new ReservationException(Reason.CONFLICT);
        }
        Draft draft = new Draft(state);
        switch (action) {
            case RESERVE -> draft.reserve();
            case RELEASE -> draft.release();
            case CLEAR -> draft.clear();
            case PREEMPT, PREEMPT_AND_ABORT -> draft.preempt();
            case REGISTER_AND_MOVE -> draft.move();
            case REGISTER, REGISTER_AND_IGNORE -> draft.register();
        }
        if (draft.keys.size() > MAX_REGISTRATIONS) {
            throw new ReservationException(Reason.TOO_MANY_REGISTRANTS);
        }
        int generation = state.generation() + (action == Action.RESERVE || action == Action.RELEASE ? 0 : 1);
        List<Registration> registrations = draft.keys.entrySet().stream()
                .map(entry -> new Registration(entry.getKey(), entry.getValue()))
                .toList();
        boolean persistNow = (registering || action == Action.REGISTER_AND_MOVE) ? persist : state.persistRequested();
        draft.notices.remove(from);
        return new Outcome(
                new Reservations(generation, registrations, draft.held, persistNow),
                draft.notices,
                action == Action.PREEMPT_AND_ABORT ? draft.preempted : Set.of());
    }

    private ReservationType validType() throws ReservationException {
        if (type == null) {
            throw new ReservationException(Reason.INVALID_TYPE);
        }
        return type;
    }

    private final class Draft {
        final Reservations before;
        final Map<Registrant, Long> keys = new LinkedHashMap<>();
        final Map<Registrant, Notice> notices = new HashMap<>();
        final Set<Registrant> preempted = new HashSet<>();

        @Nullable
        Held held;

        Draft(Reservations before) {
            this.before = before;
            before.registrations().forEach(registration -> keys.put(registration.registrant(), registration.key()));
            held = before.held();
        }

        void register() {
            if (actionKey != 0) {
                keys.put(from, actionKey);
                return;
            }
            keys.remove(from);
            if (held != null && before.holds(from) && (!held.type().isHeldByAllRegistrants() || keys.isEmpty())) {
                drop(held);
            }
        }

        void reserve() throws ReservationException {
            ReservationType wanted = validType();
            if (held == null) {
                held = new Held(wanted, from);
            } else if (!before.holds(from) || held.type() != wanted) {
                throw new ReservationException(Reason.CONFLICT);
            }
        }

        void release() throws ReservationException {
            if (held != null && before.holds(from)) {
                if (held.type() != type) {
                    throw new ReservationException(Reason.INVALID_RELEASE);
                }
                drop(held);
            }
        }

        private void drop(Held reservation) {
            if (reservation.type().admitsRegistrants()) {
                tellRegistrants(Notice.RESERVATION_RELEASED);
            }
            held = null;
        }

        void clear() {
            tellRegistrants(Notice.RESERVATION_PREEMPTED);
            keys.clear();
            held = null;
        }

        void preempt() throws ReservationException {
            boolean takesOver = held != null
                    && actionKey == (held.type().isHeldByAllRegistrants() ? 0 : before.keyOf(held.holder()));
            if (!takesOver && actionKey == 0) {
                throw new ReservationException(Reason.INVALID_PARAMETER);
            }
            if (!takesOver && !keys.containsValue(actionKey)) {
                throw new ReservationException(Reason.CONFLICT);
            }
            keys.forEach((registrant, registered) -> {
                // A host that preempts its own key loses its registration too, unless the preemption gives it the
                // reservation.
                if ((actionKey == 0 || registered == actionKey) && !(takesOver && registrant.equals(from))) {
                    preempted.add(registrant);
                    notices.put(registrant, Notice.REGISTRATION_PREEMPTED);
                }
            });
            keys.keySet().removeAll(preempted);
            if (held != null && takesOver) {
                if (held.type() != validType()) {
                    tellRegistrants(Notice.RESERVATION_RELEASED);
                }
                held = new Held(validType(), from);
            } else if (keys.isEmpty()) {
                held = null;
            }
        }

        void move() throws ReservationException {
            if (held == null || !before.holds(from) || held.type().isHeldByAllRegistrants()) {
                throw new ReservationException(Reason.CONFLICT);
            }
            if (actionKey == 0 || destination == null || destination.equals(from)) {
                throw new ReservationException(Reason.INVALID_PARAMETER);
            }
            keys.putIfAbsent(destination, actionKey);
            held = new Held(held.type(), destination);
            if (unregister) {
                keys.remove(from);
            }
        }

        private void tellRegistrants(Notice notice) {
            keys.keySet().forEach(registrant -> notices.put(registrant, notice));
        }
    }
}
