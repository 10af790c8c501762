package io.blocklane.internal.proto.nvme;

import java.nio.ByteBuffer;

/** The submission queue entry, which holds a command (Base, 3.3.3.1), and its data pointer (Base, 4.1.2). */
public final class Sqe {
    public static final int SIZE = 64;

    public static final LeField OPCODE = LeField.bytes(0, 1);
    public static final LeField FUSE = LeField.bytes(1, 1).bits(1, 0);
    public static final LeField USES_SGL = LeField.bytes(1, 1).bits(7, 6);
    public static final LeField COMMAND_ID = LeField.bytes(2, 2);
    public static final LeField NSID = LeField.bytes(4, 4);
    /** In a fabrics command, this takes the place of the namespace id. */
    public static final LeField FABRICS_TYPE = LeField.bytes(4, 1);

    public static final LeField DWORD_10 = LeField.bytes(40, 4);
    public static final LeField DWORD_11 = LeField.bytes(44, 4);
    public static final LeField DWORD_12 = LeField.bytes(48, 4);

    public static final int FUSED_FIRST = 1;
    public static final int FUSED_SECOND = 2;
    public static final int ALL_NAMESPACES = -1;

    // The two lowest bits of an opcode, or of a fabrics command's type, give the direction of its data.
    private static final int TO_CONTROLLER = 1;
    private static final int TO_HOST = 2;

    /** The one scatter-gather descriptor that a command has here. */
    public interface Sgl {
        /** The host's address of the data or, for data in the capsule, its offset after the command. */
        LeField ADDRESS = LeField.bytes(24, 8);

        LeField LENGTH = LeField.bytes(32, 4);
        LeField KEYED_LENGTH = LeField.bytes(32, 3);
        LeField KEY = LeField.bytes(35, 4);
        /** The descriptor's type and subtype together. */
        LeField TYPE = LeField.bytes(39, 1);

        int IN_CAPSULE = 0x01;
        int KEYED = 0x40;
        int KEYED_AND_INVALIDATE = 0x4F;
        int TRANSPORT = 0x5A;
    }

    private Sqe() {}

    public static ByteBuffer of(int opcode, int nsid) {
        ByteBuffer command = ByteBuffer.allocate(SIZE);
        OPCODE.put(command, opcode);
        USES_SGL.put(command, 1);
        NSID.put(command, nsid);
        return command;
    }

    public static ByteBuffer fabrics(int type) {
        return of(Fabrics.OPCODE, type);
    }

    public static boolean isFabrics(ByteBuffer command) {
        return OPCODE.get(command) == Fabrics.OPCODE;
    }

    public static boolean sendsData(ByteBuffer command) {
        return (directionOf(command) & TO_CONTROLLER) != 0;
    }

    public static boolean receivesData(ByteBuffer command) {
        return (directionOf(command) & TO_HOST) != 0;
    }

    private static int directionOf(ByteBuffer command) {
        return (isFabrics(command) ? FABRICS_TYPE : OPCODE).getInt(command);
    }
}
