package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Initiator;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a discovery controller shows its host: each subsystem that the host may use, at each portal of the transport
 * that the host asked over. In a cluster those are the portals of every node, since any may come to lead. This class is
 * thread-safe.
 */
public final class DiscoveryLog {
    /** @param portId tells the portals apart */
    public record Entry(String subsystemNqn, InetSocketAddress portal, int portId) {}

    /** @param generation changes with the entries, so that a host that reads the log in pieces can tell */
    public record Content(long generation, List<Entry> entries) {}

    private final NvmeTarget target;
    private final Initiator.Nvme host;
    private final QueueConnection connection;
    private Content content = new Content(0, List.of());

    DiscoveryLog(NvmeTarget target, Initiator.Nvme host, QueueConnection connection) {
        this.target = target;
        this.host = host;
        this.connection = connection;
    }

    /**
     * @param fromStart whether the host reads the header. The rest of a long log is not computed anew for each piece
     */
    public synchronized Content read(boolean fromStart) {
        if (fromStart) {
            refresh();
        }
        return content;
    }

    boolean isEmpty() {
        return read(true).entries().isEmpty();
    }

    /** Brings the entries up to date, and returns whether they have changed. */
    synchronized boolean refresh() {
        CatalogState catalog = target.exports().catalog();
        List<InetSocketAddress> portals = Stream.concat(
                        target.portalsFor(connection).stream(), portalsOfOtherNodes(catalog))
                .distinct()
                .toList();
        List<Entry> entries = Access.visibleTo(catalog, host).keySet().stream()
                .map(Nqn::ofIscsiName)
                .filter(Nqn::isValid)
                .flatMap(nqn -> IntStream.range(0, portals.size()).mapToObj(i -> new Entry(nqn, portals.get(i), i + 1)))
                .toList();
        if (entries.equals(content.entries())) {
            return false;
        }
        content = new Content(target.nextDiscoveryGeneration(), entries);
        return true;
    }

    private Stream<InetSocketAddress> portalsOfOtherNodes(CatalogState catalog) {
        return catalog.cluster().nodes().stream()
                .filter(node -> node.number() != target.exports().node())
                .flatMap(node -> node.portals().stream())
                .filter(portal ->
                        portal.transport().equals(connection.transport().label()))
                .map(portal -> new InetSocketAddress(portal.address(), portal.port()))
                .filter(portal -> !portal.getAddress().isLoopbackAddress()
                        || host.address().isLoopbackAddress());
    }
}
