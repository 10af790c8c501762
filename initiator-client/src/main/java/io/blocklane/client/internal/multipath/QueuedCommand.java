package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.ReservationChange;
import org.jspecify.annotations.Nullable;

/** A command, with what a {@link Multipath} queue has to remember about it. */
final class QueuedCommand extends Command {
    @Nullable
    Request request;

    int indexInFlight;
    long notBefore;
    int retries;

    /** Whether it asks about its own path, and so is never sent along another, or again. */
    boolean probe;

    QueuedCommand(Operation operation, long offset, long length, CommandData data) {
        super(operation, offset, length, data, null);
    }

    /** For an operation without a range. */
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
