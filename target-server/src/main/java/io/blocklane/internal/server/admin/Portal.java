package io.blocklane.internal.server.admin;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.verbs.Addresses;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Where initiators reach a transport.
 *
 * @param local whether it lets in this machine only. RDMA has a routable address even then
 * @param number tells a single server's RDMA portals of one transport apart, and stays the same while others come and go
 */
public record Portal(Transport transport, InetSocketAddress address, boolean local, int number) {
    public Portal(Transport transport, InetSocketAddress address, boolean local) {
        this(transport, address, local, 0);
    }

    /** Empty for a transport that only a newer node has. */
    static Optional<Portal> of(ClusterMap.Portal listed) {
        InetSocketAddress address = new InetSocketAddress(listed.address(), listed.port());
        return Stream.of(Transport.values())
                .filter(transport -> transport.scheme().equals(listed.transport()))
                .findAny()
                .map(transport ->
                        new Portal(transport, address, address.getAddress().isLoopbackAddress()));
    }

    public ClusterMap.Portal forCatalog() {
        return new ClusterMap.Portal(transport.scheme(), IpAddresses.format(address.getAddress()), address.getPort());
    }

    String uriOf(Export export) {
        return this + "/" + export.target() + "/" + export.lun();
    }

    @Override
    public String toString() {
        return transport.scheme() + "://" + Addresses.format(address);
    }
}
