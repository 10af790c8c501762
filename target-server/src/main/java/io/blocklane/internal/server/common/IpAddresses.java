package io.blocklane.internal.server.common;

import io.netty.util.NetUtil;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** Parses and formats IP addresses. It uses Netty's parser, because the JDK's resolves other text as a host name. */
public final class IpAddresses {
    public static final InetAddress LOOPBACK = NetUtil.LOCALHOST4;

    private IpAddresses() {}

    /** Null unless the text is an IPv4 or IPv6 address. */
    public static @Nullable InetAddress parse(String text) {
        return NetUtil.createInetAddressFromIpAddressString(text);
    }

    /** In the shortest form (RFC 5952), so that one address always has the same text. */
    public static String format(InetAddress address) {
        return NetUtil.toAddressString(address);
    }
}
