package io.blocklane.internal.proto.srp;

import java.nio.ByteBuffer;

/**
 * A movable view of one SRP information unit (IU). This class has the fields that all IUs share, which is all that the
 * 16-byte IUs need.
 */
public class SrpIu {
    public static final int TASK_MANAGEMENT = 0x01;
    public static final int COMMAND = 0x02;
    public static final int INITIATOR_LOGOUT = 0x03;
    public static final int CREDIT_RESPONSE = 0x41;
    public static final int EVENT_RESPONSE = 0x42;
    public static final int TARGET_LOGOUT = 0x80;
    public static final int CREDIT_REQUEST = 0x81;
    public static final int EVENT_REQUEST = 0x82;
    public static final int RESPONSE = 0xC1;

    public static final int MIN_SIZE = 16;

    private static final int OPCODE = 0;
    private static final int CREDIT_DELTA = 4;
    private static final int TAG = 8;

    final ByteBuffer bytes;
    int at;

    public SrpIu(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    public final void moveTo(int offset) {
        at = offset;
    }

    public final int opcode() {
        return Byte.toUnsignedInt(bytes.get(at + OPCODE));
    }

    /** The tag, which is opaque. Linux fills it in host byte order. */
    public final long tag() {
        return bytes.getLong(at + TAG);
    }

    /** The REQUEST LIMIT DELTA field, which only the IUs that a target sends have. */
    public final int creditDelta() {
        return bytes.getInt(at + CREDIT_DELTA);
    }

    /** Starts an IU at the current offset: clears its first {@code size} bytes, and fills in the shared fields. */
    public final void begin(int opcode, long tag, int creditDelta, int size) {
        for (int i = 0; i < size; i += Integer.BYTES) {
            bytes.putInt(at + i, 0);
        }
        bytes.put(at + OPCODE, (byte) opcode)
                .putInt(at + CREDIT_DELTA, creditDelta)
                .putLong(at + TAG, tag);
    }
}
