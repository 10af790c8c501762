package io.blocklane.internal.target.iscsi;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.target.scsi.ScsiCore;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** What all iSCSI connections of a server share. */
public final class IscsiTarget {
    /** Connections that are logging in, or only discovering. They cost little, but anyone can open them. */
    public static final int MAX_VISITORS = 512;

    private final ScsiCore core;
    private final Duration loginTimeout;
    private final Set<Datamover> visitors = new LinkedHashSet<>();
    private final Map<Boolean, List<InetSocketAddress>> portalsByRdma =
            Map.of(true, new CopyOnWriteArrayList<>(), false, new CopyOnWriteArrayList<>());
    private char lastSessionHandle;

    public IscsiTarget(ScsiCore core, Duration loginTimeout) {
        this.core = core;
        this.loginTimeout = loginTimeout;
    }

    public ScsiCore core() {
        return core;
    }

    /** Each node of a cluster is a target port of its own. */
    String portalGroup() {
        return Integer.toString(core.node() + 1);
    }

    Duration loginTimeout() {
        return loginTimeout;
    }

    /** Has discovery name this address too. A wildcard or loopback one means nothing to a remote initiator. */
    public void advertise(InetSocketAddress portal, boolean rdma) {
        if (!portal.getAddress().isAnyLocalAddress() && !portal.getAddress().isLoopbackAddress()) {
            requireNonNull(portalsByRdma.get(rdma)).add(portal);
        }
    }

    /** The one that the initiator came in by goes first. */
    List<InetSocketAddress> portalsFor(Datamover connection) {
        return Stream.concat(
                        Stream.of(connection.localAddress()),
                        requireNonNull(portalsByRdma.get(connection.isRdma())).stream())
                .distinct()
                .toList();
    }

    /** The oldest makes way, so that a flood of stalled logins cannot keep out a host that is quick about its own. */
    synchronized void addVisitor(Datamover connection) {
        if (visitors.size() == MAX_VISITORS) {
            Datamover oldest = visitors.iterator().next();
            visitors.remove(oldest);
            oldest.execute(() ->
                    oldest.close("more than " + MAX_VISITORS + " logins are under way, and it was the oldest", false));
        }
        visitors.add(connection);
    }

    synchronized void removeVisitor(Datamover connection) {
        visitors.remove(connection);
    }

    /** Never 0. Sessions are told apart by their initiator port, so a handle may repeat. */
    synchronized int nextSessionHandle() {
        lastSessionHandle = (char) (lastSessionHandle % Character.MAX_VALUE + 1);
        return lastSessionHandle;
    }
}
