package io.blocklane.internal.target.admin;

import io.blocklane.internal.target.catalog.ClusterMap;
import io.blocklane.internal.target.catalog.Export;
import io.blocklane.internal.target.scsi.Transport;
import io.blocklane.internal.verbs.Addresses;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.util.Locale;

/**
 * Where initiators reach a transport.
 *
 * @param local whether it lets in this machine only. RDMA has a routable address even then
 */
public record Portal(Transport transport, InetSocketAddress address, boolean local) {
    static Portal of(ClusterMap.Portal listed) {
        InetSocketAddress address = new InetSocketAddress(listed.address(), listed.port());
        return new Portal(
                Transport.valueOf(listed.transport().toUpperCase(Locale.ROOT)),
                address,
                address.getAddress().isLoopbackAddress());
    }

    public ClusterMap.Portal forCatalog() {
        return new ClusterMap.Portal(
                transport.scheme(), NetUtil.toAddressString(address.getAddress()), address.getPort());
    }

    String uriOf(Export export) {
        return this + "/" + export.target() + "/" + export.lun();
    }

    @Override
    public String toString() {
        return transport.scheme() + "://" + Addresses.format(address);
    }
}
