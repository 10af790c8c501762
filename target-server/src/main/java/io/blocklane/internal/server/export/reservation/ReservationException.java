package io.blocklane.internal.server.export.reservation;

/** A reservation command has failed. Hosts provoke this routinely, so it carries no stack trace. */
public final class ReservationException extends Exception {
    public enum Reason {
        /** The key is wrong, or another registrant's reservation is in the way. */
        CONFLICT,
        INVALID_TYPE,
        /** The action key or the destination makes no sense for the action. */
        INVALID_PARAMETER,
        /** The holder asked to release a reservation of another type than it holds. */
        INVALID_RELEASE,
        TOO_MANY_REGISTRANTS,
        STORE_FAILED,
        /** The volume's group has no leader. Nothing has changed. */
        NO_LEADER,
        /** The leader did not answer, and may have made the change. */
        IN_DOUBT
    }

    private final Reason reason;

    ReservationException(Reason reason) {
        super(null, null, false, false);
        this.reason = reason;
    }

    public Reason reason() {
        return reason;
    }
}
