package io.blocklane.internal.server.store.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** The keys of the metadata. Numbers are big-endian, so that keys sort in numeric order. */
public final class Keys {
    public static final byte CHECKPOINT = 'C';
    public static final byte DAMAGE = 'D';
    public static final byte IDENTITY = 'I';
    public static final byte FIRST_FRAME = 'J';

    public static final byte EPOCH = 'E';
    public static final byte TREE = 'F';

    public static final byte MAP = 'M';
    public static final byte RECORD = 'R';
    public static final byte ALLOCATION_SUMMARY = 'S';

    public static final byte VOLUME = 'V';
    public static final byte VERSION = 'W';
    public static final byte ALLOCATION_GROUP = 'Z';

    /** Sorts after every key. */
    public static byte[] afterAll() {
        return end((byte) 'z');
    }

    private Keys() {}

    public static byte[] of(byte kind, long... numbers) {
        ByteBuffer key = ByteBuffer.allocate(1 + numbers.length * Long.BYTES).put(kind);
        for (long number : numbers) {
            key.putLong(number);
        }
        return key.array();
    }

    public static byte kind(byte[] key) {
        return key[0];
    }

    public static long number(byte[] key, int index) {
        return ByteBuffer.wrap(key).getLong(1 + index * Long.BYTES);
    }

    /** Sorts after every key of the kind. */
    public static byte[] end(byte kind) {
        return new byte[] {(byte) (kind + 1)};
    }

    public static byte[] record(String name) {
        return ((char) RECORD + name).getBytes(UTF_8);
    }

    public static String recordName(byte[] key) {
        return new String(key, UTF_8).substring(1);
    }

    /** Whether one lost key of this kind would cut a volume off from all its blocks. Such a key is stored twice. */
    public static boolean needsSpare(byte[] key) {
        return kind(key) == EPOCH || kind(key) == TREE || kind(key) == VOLUME;
    }

    static boolean isSpare(byte[] key) {
        return Character.isLowerCase(kind(key));
    }

    /**
     * Turns a key into the key of its spare copy, and back. A spare has its letter in lower case, which sorts it into a
     * different block of a RocksDB table.
     */
    public static byte[] toggleSpare(byte[] key) {
        byte[] twin = key.clone();
        twin[0] = (byte) (isSpare(key) ? Character.toUpperCase(kind(key)) : Character.toLowerCase(kind(key)));
        return twin;
    }
}
