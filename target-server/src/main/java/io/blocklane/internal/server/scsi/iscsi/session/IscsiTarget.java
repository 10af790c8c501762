package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.server.export.PendingLogins;
import io.blocklane.internal.server.scsi.core.ScsiCore;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** What all iSCSI connections of a server share. */
public final class IscsiTarget {

    private final ScsiCore core;
    private final IscsiOptions options;
    private final Function<Datamover, List<InetSocketAddress>> portals;
    private final PendingLogins pendingLogins = new PendingLogins();
    private final Map<SessionName, LiveSession> sessions = new ConcurrentHashMap<>();
    private char lastSessionHandle;

    /** The names that identify a session, together with its handle (TSIH). */
    record SessionName(String initiatorPort, String target) {}

    /** @param sessionWide the agreed values of the keys that only a session's first login negotiates */
    record LiveSession(
            SessionName name, int handle, int connectionId, Map<String, String> sessionWide, Datamover mover) {}

    /** @param portals gives the addresses that discovery reports on a connection */
    public IscsiTarget(ScsiCore core, IscsiOptions options, Function<Datamover, List<InetSocketAddress>> portals) {
        this.core = core;
        this.options = options;
        this.portals = portals;
    }

    public ScsiCore core() {
        return core;
    }

    /** The target portal group tag. Each node of a cluster has its own, because each is a separate target port. */
    String portalGroup() {
        return Integer.toString(core.exports().portalGroupNumber() + 1);
    }

    IscsiOptions options() {
        return options;
    }

    List<InetSocketAddress> portalsFor(Datamover connection) {
        return portals.apply(connection);
    }

    void addSession(LiveSession session) {
        sessions.put(session.name(), session);
    }

    void removeSession(LiveSession session) {
        sessions.remove(session.name(), session);
    }

    Optional<LiveSession> findSession(SessionName name, int handle) {
        return Optional.ofNullable(sessions.get(name)).filter(session -> session.handle() == handle);
    }

    void addPendingLogin(Datamover connection) {
        pendingLogins.add(connection, reason -> connection.execute(() -> connection.close(reason, false)));
    }

    void removePendingLogin(Datamover connection) {
        pendingLogins.remove(connection);
    }

    /** The next TSIH, which is never 0. Sessions are told apart by their initiator port, so a handle may repeat. */
    synchronized int nextSessionHandle() {
        lastSessionHandle = (char) (lastSessionHandle % Character.MAX_VALUE + 1);
        return lastSessionHandle;
    }
}
