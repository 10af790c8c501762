package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.Reservations;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.ReservationChange;
import io.blocklane.client.internal.session.Session;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs reservation operations one at a time, either through a queue or directly on a session. */
record ReservationCommands(Runner runner) {
    interface Runner {
        /** Waits for the command, and throws its failure. */
        void run(QueuedCommand command) throws IOException;
    }

    static ReservationCommands on(Session session) {
        return new ReservationCommands(command -> {
            session.run(command);
            IOException failure = command.outcome().failure();
            if (failure != null) {
                throw failure;
            }
        });
    }

    Outcome.Keys readKeys() throws IOException {
        return (Outcome.Keys) requireNonNull(ask(Operation.READ_KEYS));
    }

    Optional<Outcome.Held> readReservation() throws IOException {
        return Optional.ofNullable((Outcome.Held) ask(Operation.READ_RESERVATION));
    }

    private Outcome.@Nullable Reply ask(Operation operation) throws IOException {
        QueuedCommand command = new QueuedCommand(operation);
        runner.run(command);
        return command.outcome().reply();
    }

    /**
     * Registers a key, or unregisters if the key is 0. The registration persists through a power loss, if the target
     * supports that.
     */
    void register(long key) throws IOException {
        QueuedCommand persistent =
                new QueuedCommand(new ReservationChange(ReservationChange.Action.REGISTER, null, 0, key, true));
        try {
            runner.run(persistent);
        } catch (IOException e) {
            if (persistent.outcome().advice() != Outcome.Advice.UNSUPPORTED) {
                throw e;
            }
            runner.run(
                    new QueuedCommand(new ReservationChange(ReservationChange.Action.REGISTER, null, 0, key, false)));
        }
    }

    void change(ReservationChange.Action action, Reservations.Type type, long key, long actionKey) throws IOException {
        runner.run(new QueuedCommand(new ReservationChange(action, type, key, actionKey, false)));
    }
}
