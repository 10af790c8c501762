package io.blocklane.internal.verbs;

import java.net.Inet6Address;
import java.net.InetSocketAddress;

/** How socket addresses appear in messages and URIs. */
public final class Addresses {
    private Addresses() {}

    public static String format(InetSocketAddress address) {
        String host = address.getAddress().getHostAddress();
        return (address.getAddress() instanceof Inet6Address ? "[" + host + "]" : host) + ":" + address.getPort();
    }
}
