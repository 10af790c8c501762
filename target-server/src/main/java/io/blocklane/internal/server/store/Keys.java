package io.blocklane.internal.server.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** The keys of the metadata. Numbers are big-endian, so that keys sort as they do. */
final class Keys {
    static final byte[] CHECKPOINT = {'C'};
    static final byte[] DAMAGE = {'D'};
    static final byte[] IDENTITY = {'I'};
    static final byte[] FIRST_FRAME = {'J'};

    static final byte EPOCH = 'E';
    static final byte FAMILY = 'F';

    static final byte MAP = 'M';
    static final byte RECORD = 'R';
    static final byte ZONE_SUMMARY = 'S';

    static final byte VOLUME = 'V';
    static final byte VERSION = 'W';
    static final byte ZONE = 'Z';

    /** Sorts after every key. */
    static final byte[] END = {'z' + 1};

    private Keys() {}

    static byte[] of(byte kind, long... numbers) {
        ByteBuffer key = ByteBuffer.allocate(1 + numbers.length * Long.BYTES).put(kind);
        for (long number : numbers) {
            key.putLong(number);
        }
        return key.array();
    }

    static byte kind(byte[] key) {
        return key[0];
    }

    static long number(byte[] key, int index) {
        return ByteBuffer.wrap(key).getLong(1 + index * Long.BYTES);
    }

    /** Sorts after every key of the kind. */
    static byte[] end(byte kind) {
        return new byte[] {(byte) (kind + 1)};
    }

    static byte[] record(String name) {
        return ((char) RECORD + name).getBytes(UTF_8);
    }

    static String recordName(byte[] key) {
        return new String(key, UTF_8).substring(1);
    }

    /** Whether one lost key of this kind would cut a volume off from all its blocks. Such a key is stored twice. */
    static boolean needsSpare(byte[] key) {
        return kind(key) == EPOCH || kind(key) == FAMILY || kind(key) == VOLUME;
    }

    static boolean isSpare(byte[] key) {
        return Character.isLowerCase(kind(key));
    }

    /** Turns a key into its spare, and back. Spares have the letter in lower case, which puts them into another block of a table. */
    static byte[] twin(byte[] key) {
        byte[] twin = key.clone();
        twin[0] = (byte) (isSpare(key) ? Character.toUpperCase(kind(key)) : Character.toLowerCase(kind(key)));
        return twin;
    }
}
