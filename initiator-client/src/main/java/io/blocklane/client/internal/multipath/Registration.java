package io.blocklane.client.internal.multipath;

import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.Session;
import java.io.IOException;
import java.util.Collections;

/** The reservation key that every path of a mount must register. */
final class Registration {
    /** Keys are compared by identity, so setting the same value again makes every path register again. */
    static final class Key {
        final long value;

        Key(long value) {
            this.value = value;
        }
    }

    static final Key NONE = new Key(0);
    private static final int MAX_ATTEMPTS = 16;

    private volatile Key key = NONE;

    Key key() {
        return key;
    }

    void set(long value) {
        key = new Key(value);
    }

    /**
     * Registers the mount's key on one more path, and returns the key that the path is now up to date with.
     *
     * <p>A host that was preempted must stay fenced off. The path therefore registers only if the key is still
     * registered on some path, and the registration is undone if a preemption may have come between that check and the
     * registration.
     */
    synchronized Key extendTo(Session path, Key carried) throws IOException {
        Key wanted = key;
        ReservationCommands commands = ReservationCommands.on(path);
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            Outcome.Keys before = commands.readKeys();
            if (wanted.value == 0 || !before.keys().contains(wanted.value)) {
                if (carried.value != 0) {
                    commands.register(0);
                }
                return wanted;
            }
            commands.register(wanted.value);
            Outcome.Keys after = commands.readKeys();
            if (after.generation() - before.generation() <= 1
                    || Collections.frequency(after.keys(), wanted.value) > 1) {
                return wanted;
            }
            commands.register(0);
        }
        throw new IOException("the volume's reservations keep changing, so this path cannot register");
    }
}
