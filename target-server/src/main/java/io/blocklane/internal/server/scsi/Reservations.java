package io.blocklane.internal.server.scsi;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.proto.scsi.ReservationType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The persistent reservation state of one logical unit, as it is stored. Immutable.
 *
 * @param persistRequested the latest APTPL. It is only reported: the state is stored either way, since to hosts a restart
 *     of the server is a pause and not a power cycle
 */
record Reservations(
        @JsonProperty("generation") int generation,
        @JsonProperty("registrations") List<Registration> registrations,
        @JsonProperty("held") @Nullable Held held,
        @JsonProperty("persistRequested") boolean persistRequested) {
    static final Reservations NONE = new Reservations(0, List.of(), null, false);

    record Registration(
            @JsonProperty("nexus") NexusId nexus,
            @JsonProperty("key") long key) {}

    /** @param holder of no account if all registrants hold it */
    record Held(
            @JsonProperty("type") ReservationType type,
            @JsonProperty("holder") NexusId holder) {}

    /** Zero if the nexus is not registered. */
    long keyOf(NexusId nexus) {
        for (int i = 0; i < registrations.size(); i++) {
            if (registrations.get(i).nexus().equals(nexus)) {
                return registrations.get(i).key();
            }
        }
        return 0;
    }

    boolean holds(NexusId nexus) {
        return held != null
                && (held.type().isHeldByAllRegistrants()
                        ? keyOf(nexus) != 0
                        : held.holder().equals(nexus));
    }

    /** Whether there is a reservation, and the nexus has its full use. */
    boolean isInsider(NexusId nexus) {
        return held != null
                && (held.type().admitsRegistrants()
                        ? keyOf(nexus) != 0
                        : held.holder().equals(nexus));
    }

    boolean allows(NexusId nexus, boolean changes) {
        return held == null || isInsider(nexus) || (!changes && !held.type().excludesReaders);
    }
}
