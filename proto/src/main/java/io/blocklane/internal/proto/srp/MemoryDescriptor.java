package io.blocklane.internal.proto.srp;

import java.nio.ByteBuffer;

/** SRP's memory descriptor: the address, key and length of a range of the initiator's memory. */
public final class MemoryDescriptor {
    public static final int SIZE = 16;

    private static final int ADDRESS = 0;
    private static final int KEY = 8;
    private static final int LENGTH = 12;

    private MemoryDescriptor() {}

    public static long address(ByteBuffer bytes, int at) {
        return bytes.getLong(at + ADDRESS);
    }

    public static int key(ByteBuffer bytes, int at) {
        return bytes.getInt(at + KEY);
    }

    public static long length(ByteBuffer bytes, int at) {
        return Integer.toUnsignedLong(bytes.getInt(at + LENGTH));
    }

    public static void put(ByteBuffer bytes, int at, long address, int key, int length) {
        bytes.putLong(at + ADDRESS, address).putInt(at + KEY, key).putInt(at + LENGTH, length);
    }
}
