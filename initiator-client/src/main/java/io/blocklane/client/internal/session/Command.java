package io.blocklane.client.internal.session;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** One operation on a range of a volume, and its outcome. A {@link Session} translates it into its own protocol. */
public class Command {
    private final Operation operation;
    private final long offset;
    private final long length;
    private final CommandData data;
    private final @Nullable ReservationChange change;
    private Outcome outcome = Outcome.GOOD;

    /** The offset and the length are in bytes, and multiples of the volume's block size. */
    public Command(
            Operation operation, long offset, long length, CommandData data, @Nullable ReservationChange change) {
        this.operation = operation;
        this.offset = offset;
        this.length = length;
        this.data = data;
        this.change = change;
    }

    public final Operation operation() {
        return operation;
    }

    public final long offset() {
        return offset;
    }

    public final long length() {
        return length;
    }

    public final CommandData data() {
        return data;
    }

    public final ReservationChange change() {
        return requireNonNull(change);
    }

    /** The target's latest answer. */
    public final Outcome outcome() {
        return outcome;
    }

    public final void setOutcome(Outcome answer) {
        outcome = answer;
    }
}
