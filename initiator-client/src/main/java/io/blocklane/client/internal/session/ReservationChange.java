package io.blocklane.client.internal.session;

import io.blocklane.client.Reservations;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of {@link Operation#CHANGE_RESERVATION}.
 *
 * @param type null for a registration
 * @param actionKey the key to register, where 0 unregisters, or the key to preempt
 * @param persist whether a registration is to outlast a loss of power at the target
 */
public record ReservationChange(
        Action action, Reservations.@Nullable Type type, long key, long actionKey, boolean persist) {
    public enum Action {
        REGISTER,
        RESERVE,
        RELEASE,
        PREEMPT,
        PREEMPT_AND_ABORT
    }
}
