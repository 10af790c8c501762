package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.ReservationChange;
import org.jspecify.annotations.Nullable;

/** A command, with the bookkeeping that a {@link Multipath} queue keeps for it. */
final class QueuedCommand extends Command {
    @Nullable
    Request request;

    int indexInFlight;
    long notBefore;
    int retries;

    /** Whether the command is a probe of its own path. A probe is never resent, on that path or another. */
    boolean probe;

    QueuedCommand(Operation operation, long offset, long length, CommandData data) {
        super(operation, offset, length, data, null);
    }

    /** Creates a command for an operation that has no range. */
    QueuedCommand(Operation operation) {
        this(operation, 0, 0, CommandData.NONE);
    }

    QueuedCommand(ReservationChange change) {
        super(Operation.CHANGE_RESERVATION, 0, 0, CommandData.NONE, change);
    }

    Request request() {
        return requireNonNull(request);
    }
}
