package io.blocklane.internal.target.admin;

import io.blocklane.internal.verbs.Addresses;
import java.net.InetSocketAddress;

/** Where initiators reach a transport. {@code scheme} is that of its URIs. */
public record Portal(String scheme, InetSocketAddress address) {
    @Override
    public String toString() {
        return scheme + "://" + Addresses.format(address);
    }
}
