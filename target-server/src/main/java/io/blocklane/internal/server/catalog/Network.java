package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.common.IpAddresses;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A range of IP addresses, in CIDR notation. */
record Network(InetAddress base, int prefix) {
    private static final Pattern CIDR = Pattern.compile("([^/]+)(?:/(\\d{1,3}))?");

    /** Parses a network. An address without a prefix length matches only that address. */
    static Network parse(String text) {
        Matcher cidr = CIDR.matcher(text.strip());
        InetAddress base = cidr.matches() ? IpAddresses.parse(cidr.group(1)) : null;
        if (base != null) {
            int prefix = cidr.group(2) == null ? bitsOf(base) : Integer.parseInt(cidr.group(2));
            if (prefix <= bitsOf(base)) {
                return new Network(base, prefix);
            }
        }
        throw CatalogException.invalid(
                Names.quote(text) + " is not a network: write it like 192.0.2.0/24 or 2001:db8::/32");
    }

    private static int bitsOf(InetAddress address) {
        return address.getAddress().length * Byte.SIZE;
    }

    boolean contains(InetAddress address) {
        return bitsOf(address) == bitsOf(base) && prefixOf(address).equals(prefixOf(base));
    }

    /** Equal for two networks with the same addresses, however their bases were written. */
    record Range(int bits, int prefix, BigInteger start) {}

    Range range() {
        return new Range(bitsOf(base), prefix, prefixOf(base));
    }

    private BigInteger prefixOf(InetAddress address) {
        return new BigInteger(1, address.getAddress()).shiftRight(bitsOf(address) - prefix);
    }

    @Override
    public String toString() {
        return IpAddresses.format(base) + "/" + prefix;
    }
}
