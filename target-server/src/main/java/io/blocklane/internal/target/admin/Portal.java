package io.blocklane.internal.target.admin;

import io.blocklane.internal.target.catalog.Export;
import io.blocklane.internal.target.scsi.Transport;
import io.blocklane.internal.verbs.Addresses;
import java.net.InetSocketAddress;

/**
 * Where initiators reach a transport.
 *
 * @param local whether it lets in this machine only. RDMA has a routable address even then
 */
public record Portal(Transport transport, InetSocketAddress address, boolean local) {
    String uriOf(Export export) {
        return this + "/" + export.target() + "/" + export.lun();
    }

    @Override
    public String toString() {
        return transport.scheme() + "://" + Addresses.format(address);
    }
}
