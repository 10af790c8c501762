package io.blocklane.internal.server.admin;

import io.vertx.core.http.HttpConnection;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The connections that have not yet presented a valid token. At the limit the oldest is closed, so that a flood of
 * unauthenticated connections cannot lock clients out.
 */
final class PendingConnections {
    private static final int MAX_CONNECTIONS = 256;

    private final Set<HttpConnection> connections = new LinkedHashSet<>();

    synchronized void add(HttpConnection connection) {
        if (connections.size() == MAX_CONNECTIONS) {
            HttpConnection oldest = connections.iterator().next();
            connections.remove(oldest);
            var unused = oldest.close();
        }
        connections.add(connection.closeHandler(closed -> remove(connection)));
    }

    synchronized void remove(HttpConnection connection) {
        connections.remove(connection);
    }
}
