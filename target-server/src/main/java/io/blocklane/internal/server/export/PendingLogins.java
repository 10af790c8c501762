package io.blocklane.internal.server.export;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The connections of one protocol that are logging in, or are there only for discovery. They cost little, but anyone
 * can open them. This class is thread-safe.
 */
public final class PendingLogins {
    public static final int LIMIT = 512;

    private final Map<Object, Consumer<String>> connections = new LinkedHashMap<>();

    /**
     * Registers a connection. At the limit the oldest one is closed, so that a flood of stalled logins cannot lock out
     * a host that logs in promptly.
     *
     * @param close closes the connection for the given reason, and may be called on any thread
     */
    public synchronized void add(Object connection, Consumer<String> close) {
        if (connections.size() == LIMIT) {
            requireNonNull(connections.remove(connections.keySet().iterator().next()))
                    .accept("more than " + LIMIT + " logins are under way, and it was the oldest");
        }
        connections.put(connection, close);
    }

    public synchronized void remove(Object connection) {
        connections.remove(connection);
    }
}
