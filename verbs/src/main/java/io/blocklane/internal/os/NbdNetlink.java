package io.blocklane.internal.os;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Resizes an NBD device over generic netlink. The kernel refuses the ioctl for that on a device that nbd-client has set up. */
public final class NbdNetlink {
    /** The kernel's numbers and layouts. */
    public interface Abi {
        @C("AF_NETLINK")
        int AF_NETLINK = 16;

        @C("SOCK_RAW | SOCK_CLOEXEC")
        int SOCKET_TYPE = 0x80003;

        @C("NETLINK_GENERIC")
        int NETLINK_GENERIC = 16;

        @C("NLM_F_REQUEST")
        int NLM_F_REQUEST = 1;

        @C("NLM_F_ACK")
        int NLM_F_ACK = 4;

        @C("NLMSG_ERROR")
        int NLMSG_ERROR = 2;

        @C("NLMSG_HDRLEN")
        int HEADER_SIZE = 16;

        @C("offsetof(struct nlmsghdr, nlmsg_len)")
        int HEADER_LENGTH = 0;

        @C("offsetof(struct nlmsghdr, nlmsg_type)")
        int HEADER_TYPE = 4;

        @C("offsetof(struct nlmsghdr, nlmsg_flags)")
        int HEADER_FLAGS = 6;

        @C("NLMSG_HDRLEN + offsetof(struct nlmsgerr, error)")
        int ERROR_CODE = 16;

        @C("NLMSG_HDRLEN + offsetof(struct genlmsghdr, cmd)")
        int COMMAND = 16;

        @C("NLMSG_HDRLEN + GENL_HDRLEN")
        int ATTRIBUTES = 20;

        @C("NLA_HDRLEN")
        int ATTRIBUTE_HEADER_SIZE = 4;

        @C("offsetof(struct nlattr, nla_type)")
        int ATTRIBUTE_TYPE = 2;

        @C("NLA_ALIGNTO")
        int ALIGNMENT = 4;

        @C("GENL_ID_CTRL")
        int GENL_ID_CTRL = 16;

        @C("CTRL_CMD_GETFAMILY")
        int CTRL_CMD_GETFAMILY = 3;

        @C("CTRL_ATTR_FAMILY_ID")
        int CTRL_ATTR_FAMILY_ID = 1;

        @C("CTRL_ATTR_FAMILY_NAME")
        int CTRL_ATTR_FAMILY_NAME = 2;

        @C("NBD_CMD_RECONFIGURE")
        int NBD_CMD_RECONFIGURE = 3;

        @C("NBD_ATTR_INDEX")
        int NBD_ATTR_INDEX = 1;

        @C("NBD_ATTR_SIZE_BYTES")
        int NBD_ATTR_SIZE_BYTES = 2;
    }

    private NbdNetlink() {}

    /** @param index the N of {@code /dev/nbdN} */
    public static void resize(int index, long size) throws IOException {
        int socket = Libc.CALLS.socket(Abi.AF_NETLINK, Abi.SOCKET_TYPE, Abi.NETLINK_GENERIC);
        if (socket < 0) {
            throw new IOException(Errno.describe(Libc.errno()));
        }
        try {
            ByteBuffer lookup = request(Abi.GENL_ID_CTRL, 0, Abi.CTRL_CMD_GETFAMILY);
            byte[] name = "nbd\0".getBytes(US_ASCII);
            attribute(lookup, Abi.CTRL_ATTR_FAMILY_NAME, name.length).put(name);
            ByteBuffer change = request(familyIn(exchange(socket, lookup)), Abi.NLM_F_ACK, Abi.NBD_CMD_RECONFIGURE);
            attribute(change, Abi.NBD_ATTR_INDEX, Integer.BYTES).putInt(index);
            attribute(change, Abi.NBD_ATTR_SIZE_BYTES, Long.BYTES).putLong(size);
            exchange(socket, change);
        } finally {
            Libc.CALLS.close(socket);
        }
    }

    private static ByteBuffer request(int family, int flags, int command) {
        return NativeMemory.struct(BufferPool.PAGE)
                .putChar(Abi.HEADER_TYPE, (char) family)
                .putChar(Abi.HEADER_FLAGS, (char) (Abi.NLM_F_REQUEST | flags))
                .put(Abi.COMMAND, (byte) command)
                .position(Abi.ATTRIBUTES);
    }

    /** Appends an attribute's header. Each value here is a multiple of the alignment, and so needs no padding. */
    private static ByteBuffer attribute(ByteBuffer message, int type, int valueBytes) {
        return message.putChar((char) (Abi.ATTRIBUTE_HEADER_SIZE + valueBytes)).putChar((char) type);
    }

    /** The kernel answers within the write, so the read does not block. The answer takes the request's place. */
    private static ByteBuffer exchange(int socket, ByteBuffer message) throws IOException {
        message.putInt(Abi.HEADER_LENGTH, message.position());
        long address = NativeMemory.addressOf(message.clear());
        if (Libc.CALLS.write(socket, address, message.getInt(Abi.HEADER_LENGTH)) < 0
                || Libc.CALLS.read(socket, address, message.capacity()) < 0) {
            throw new IOException(Errno.describe(Libc.errno()));
        }
        if (message.getChar(Abi.HEADER_TYPE) == Abi.NLMSG_ERROR && message.getInt(Abi.ERROR_CODE) != 0) {
            throw new IOException(Errno.describe(message.getInt(Abi.ERROR_CODE)));
        }
        return message;
    }

    private static int familyIn(ByteBuffer answer) throws IOException {
        for (int at = Abi.ATTRIBUTES;
                at < answer.getInt(Abi.HEADER_LENGTH);
                at += (answer.getChar(at) + Abi.ALIGNMENT - 1) & -Abi.ALIGNMENT) {
            if (answer.getChar(at + Abi.ATTRIBUTE_TYPE) == Abi.CTRL_ATTR_FAMILY_ID) {
                return answer.getChar(at + Abi.ATTRIBUTE_HEADER_SIZE);
            }
        }
        throw new IOException("the kernel has no netlink family for NBD");
    }
}
