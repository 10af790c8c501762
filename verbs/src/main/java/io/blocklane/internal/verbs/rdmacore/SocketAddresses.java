package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.rdmacore.Abi.Sockaddr;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Converts between Java's socket addresses and C's. */
final class SocketAddresses {
    private SocketAddresses() {}

    static ByteBuffer toNative(InetSocketAddress address) {
        ByteBuffer struct = NativeMemory.struct(Sockaddr.SIZE);
        ByteBuffer network = struct.duplicate().order(ByteOrder.BIG_ENDIAN);
        byte[] host = address.getAddress().getAddress();
        if (address.getAddress() instanceof Inet6Address v6) {
            struct.putShort(Sockaddr.FAMILY, Sockaddr.INET6).putInt(Sockaddr.V6_SCOPE, v6.getScopeId());
            network.putShort(Sockaddr.V6_PORT, (short) address.getPort()).put(Sockaddr.V6_ADDRESS, host);
        } else {
            struct.putShort(Sockaddr.FAMILY, Sockaddr.INET);
            network.putShort(Sockaddr.V4_PORT, (short) address.getPort()).put(Sockaddr.V4_ADDRESS, host);
        }
        return struct;
    }

    static InetSocketAddress fromNative(long pointer) {
        ByteBuffer struct = NativeMemory.view(pointer, Sockaddr.SIZE);
        boolean v6 = struct.getShort(Sockaddr.FAMILY) == Sockaddr.INET6;
        byte[] host = new byte[v6 ? Sockaddr.V6_LENGTH : Sockaddr.V4_LENGTH];
        struct.get(v6 ? Sockaddr.V6_ADDRESS : Sockaddr.V4_ADDRESS, host);
        int port = struct.order(ByteOrder.BIG_ENDIAN).getChar(v6 ? Sockaddr.V6_PORT : Sockaddr.V4_PORT);
        try {
            return new InetSocketAddress(InetAddress.getByAddress(host), port);
        } catch (UnknownHostException e) {
            throw new AssertionError("the address has a legal length", e);
        }
    }
}
