package io.blocklane.internal.server.scsi;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.proto.scsi.ReservationType;
import io.blocklane.internal.proto.scsi.Reserve.Out;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.scsi.Reservations.Held;
import io.blocklane.internal.server.scsi.Reservations.Registration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A PERSISTENT RESERVE OUT command as a plain value, and SPC's rules for it. Applying it is deterministic.
 *
 * @param type null if the CDB's scope or type is not valid, which only some actions mind
 * @param destination where REGISTER AND MOVE moves to
 */
record ReservationChange(
        @JsonProperty("action") int action,
        @JsonProperty("from") NexusId from,
        @JsonProperty("key") long key,
        @JsonProperty("actionKey") long actionKey,
        @JsonProperty("type") @Nullable ReservationType type,
        @JsonProperty("persist") boolean persist,
        @JsonProperty("destination") @Nullable NexusId destination,
        @JsonProperty("unregister") boolean unregister) {
    static final int MAX_REGISTRATIONS = 1024;

    /** @param aborted whose commands PREEMPT AND ABORT ends */
    record Outcome(Reservations state, Map<NexusId, Sense> attentions, Set<NexusId> aborted) {}

    Outcome applyTo(Reservations state) throws CheckCondition {
        boolean registering = action == Out.REGISTER || action == Out.REGISTER_AND_IGNORE;
        if ((action != Out.REGISTER_AND_IGNORE && key != state.keyOf(from)) || (!registering && key == 0)) {
            throw new ReservationConflict();
        }
        Draft draft = new Draft(state);
        switch (action) {
            case Out.RESERVE -> draft.reserve();
            case Out.RELEASE -> draft.release();
            case Out.CLEAR -> draft.clear();
            case Out.PREEMPT, Out.PREEMPT_AND_ABORT -> draft.preempt();
            case Out.REGISTER_AND_MOVE -> draft.move();
            default -> draft.register();
        }
        if (draft.keys.size() > MAX_REGISTRATIONS) {
            throw new CheckCondition(Sense.INSUFFICIENT_REGISTRATION_RESOURCES);
        }
        int generation = state.generation() + (action == Out.RESERVE || action == Out.RELEASE ? 0 : 1);
        List<Registration> registrations = draft.keys.entrySet().stream()
                .map(entry -> new Registration(entry.getKey(), entry.getValue()))
                .toList();
        boolean persistNow = (registering || action == Out.REGISTER_AND_MOVE) ? persist : state.persistRequested();
        draft.attentions.remove(from);
        return new Outcome(
                new Reservations(generation, registrations, draft.held, persistNow),
                draft.attentions,
                action == Out.PREEMPT_AND_ABORT ? draft.preempted : Set.of());
    }

    private ReservationType validType() throws CheckCondition {
        if (type == null) {
            throw CheckCondition.invalid(Out.TYPE);
        }
        return type;
    }

    private final class Draft {
        final Reservations before;
        final Map<NexusId, Long> keys = new LinkedHashMap<>();
        final Map<NexusId, Sense> attentions = new HashMap<>();
        final Set<NexusId> preempted = new HashSet<>();

        @Nullable
        Held held;

        Draft(Reservations before) {
            this.before = before;
            before.registrations().forEach(registration -> keys.put(registration.nexus(), registration.key()));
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

        void reserve() throws CheckCondition {
            ReservationType wanted = validType();
            if (held == null) {
                held = new Held(wanted, from);
            } else if (!before.holds(from) || held.type() != wanted) {
                throw new ReservationConflict();
            }
        }

        void release() throws CheckCondition {
            if (held != null && before.holds(from)) {
                if (held.type() != type) {
                    throw new CheckCondition(Sense.INVALID_RELEASE_OF_PERSISTENT_RESERVATION);
                }
                drop(held);
            }
        }

        private void drop(Held reservation) {
            if (reservation.type().admitsRegistrants()) {
                tellRegistrants(Sense.RESERVATIONS_RELEASED);
            }
            held = null;
        }

        void clear() {
            tellRegistrants(Sense.RESERVATIONS_PREEMPTED);
            keys.clear();
            held = null;
        }

        void preempt() throws CheckCondition {
            boolean takesOver = held != null
                    && actionKey == (held.type().isHeldByAllRegistrants() ? 0 : before.keyOf(held.holder()));
            if (!takesOver && actionKey == 0) {
                throw new CheckCondition(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
            }
            if (!takesOver && !keys.containsValue(actionKey)) {
                throw new ReservationConflict();
            }
            keys.forEach((nexus, registered) -> {
                // A host fences itself off by preempting its own key, unless that hands it the reservation.
                if ((actionKey == 0 || registered == actionKey) && !(takesOver && nexus.equals(from))) {
                    preempted.add(nexus);
                    attentions.put(nexus, Sense.REGISTRATIONS_PREEMPTED);
                }
            });
            keys.keySet().removeAll(preempted);
            if (held != null && takesOver) {
                if (held.type() != validType()) {
                    tellRegistrants(Sense.RESERVATIONS_RELEASED);
                }
                held = new Held(validType(), from);
            } else if (keys.isEmpty()) {
                held = null;
            }
        }

        void move() throws CheckCondition {
            if (held == null || !before.holds(from) || held.type().isHeldByAllRegistrants()) {
                throw new ReservationConflict();
            }
            if (actionKey == 0 || destination == null || destination.equals(from)) {
                throw new CheckCondition(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
            }
            keys.putIfAbsent(destination, actionKey);
            held = new Held(held.type(), destination);
            if (unregister) {
                keys.remove(from);
            }
        }

        private void tellRegistrants(Sense attention) {
            keys.keySet().forEach(nexus -> attentions.put(nexus, attention));
        }
    }
}
