package io.blocklane.internal.verbs;

import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** This machine's IP addresses. */
public final class LocalAddresses {
    private LocalAddresses() {}

    /** Returns the addresses that another machine could reach, IPv4 first. */
    public static List<InetAddress> routable() throws SocketException {
        return NetworkInterface.networkInterfaces()
                .flatMap(NetworkInterface::inetAddresses)
                .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
                .sorted(Comparator.comparing(
                        InetAddress::getAddress,
                        Comparator.<byte[]>comparingInt(bytes -> bytes.length).thenComparing(Arrays::compareUnsigned)))
                .toList();
    }

    public static boolean includes(InetAddress address) {
        try {
            return address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
        } catch (SocketException e) {
            return false;
        }
    }
}
