package io.blocklane.internal.server.export.reservation;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.proto.scsi.ReservationType;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The persistent reservation state of one logical unit, as it is stored. Instances are immutable.
 *
 * @param persistRequested the latest value of the APTPL bit. It is only reported. The state is stored either way,
 *     because hosts see a restart of the server as a pause and not as a power cycle
 */
public record Reservations(
        @JsonProperty("generation") int generation,
        @JsonProperty("registrations") List<Registration> registrations,
        @JsonProperty("held") @Nullable Held held,
        @JsonProperty("persistRequested") boolean persistRequested) {
    public static final Reservations NONE = new Reservations(0, List.of(), null, false);

    public record Registration(
            @JsonProperty("nexus") Registrant registrant,
            @JsonProperty("key") long key) {}

    /** @param holder ignored for the reservation types that all registrants hold */
    public record Held(
            @JsonProperty("type") ReservationType type,
            @JsonProperty("holder") Registrant holder) {}

    /** The same state for a single server that has become this node of a cluster. */
    Reservations onNode(int node) {
        UnaryOperator<Registrant> moved = registrant -> registrant instanceof NexusId nexus
                ? new NexusId(nexus.initiatorPort(), nexus.target(), nexus.port(), node)
                : registrant;
        return new Reservations(
                generation,
                registrations.stream()
                        .map(one -> new Registration(moved.apply(one.registrant()), one.key()))
                        .toList(),
                held == null ? null : new Held(held.type(), moved.apply(held.holder())),
                persistRequested);
    }

    /** The registrant's reservation key, or zero if it is not registered. */
    public long keyOf(Registrant registrant) {
        for (int i = 0; i < registrations.size(); i++) {
            if (registrations.get(i).registrant().equals(registrant)) {
                return registrations.get(i).key();
            }
        }
        return 0;
    }

    public boolean holds(Registrant registrant) {
        return held != null
                && (held.type().isHeldByAllRegistrants()
                        ? keyOf(registrant) != 0
                        : held.holder().equals(registrant));
    }

    /** Whether there is a reservation and it gives this registrant full access. */
    public boolean hasFullAccess(Registrant registrant) {
        return held != null
                && (held.type().admitsRegistrants()
                        ? keyOf(registrant) != 0
                        : held.holder().equals(registrant));
    }

    public boolean allows(Registrant registrant, boolean changes) {
        return held == null || hasFullAccess(registrant) || (!changes && !held.type().excludesReaders);
    }
}
