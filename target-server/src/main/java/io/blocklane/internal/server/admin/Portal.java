package io.blocklane.internal.server.admin;

import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.verbs.Addresses;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An address at which initiators reach a transport.
 *
 * @param local whether the portal admits only this machine. An RDMA portal has a routable address even then
 * @param number distinguishes a single server's RDMA portals of one transport, and stays the same when other portals
 *     appear or disappear
 */
public record Portal(Transport transport, InetSocketAddress address, boolean local, int number) {
    public Portal(Transport transport, InetSocketAddress address, boolean local) {
        this(transport, address, local, 0);
    }

    /** Returns empty for a transport that only a newer node knows. */
    static Optional<Portal> of(ClusterMap.Portal listed) {
        InetSocketAddress address = new InetSocketAddress(listed.address(), listed.port());
        return Stream.of(Transport.values())
                .filter(transport -> transport.label().equals(listed.transport()))
                .findAny()
                .map(transport ->
                        new Portal(transport, address, address.getAddress().isLoopbackAddress()));
    }

    public ClusterMap.Portal forCatalog() {
        return new ClusterMap.Portal(transport.label(), IpAddresses.format(address.getAddress()), address.getPort());
    }

    String uriOf(Export export) {
        return transport.isNvme()
                ? this + "/" + Nqn.ofIscsiName(export.target()) + "/" + Export.nsidOf(export.lun())
                : this + "/" + export.target() + "/" + export.lun();
    }

    @Override
    public String toString() {
        return transport.scheme() + "://" + Addresses.format(address);
    }
}
