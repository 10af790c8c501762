package io.blocklane.internal.target.store;

import com.dynatrace.hash4j.hashing.ByteAccess;
import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import io.blocklane.internal.os.Window;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** A view of one journal record: a run of a volume's blocks that moved to a run of slots, or became a hole. */
final class JournalRecord {
    enum Kind {
        /** The payload is in the slots only. Its XXH3 lets recovery tell whether it got there. */
        STORED('S'),
        /** The record carries the payload too, so syncing the log is enough to make it durable. */
        INLINE('I'),
        HOLE('H');

        private static final List<Kind> ALL = List.of(values());
        private final byte code;

        Kind(char code) {
            this.code = (byte) code;
        }
    }

    private static final int KIND = 0;
    private static final int SEQUENCE = 1;
    private static final int VOLUME = 9;
    private static final int FIRST_BLOCK = 17;
    private static final int COUNT = 25;
    private static final int HOLE_SIZE = 29;
    private static final int FIRST_SLOT = 29;
    private static final int PAYLOAD_HASH = 37;
    private static final int CHECKSUMS = 45;

    /** What one block can add to a batch, payload aside. */
    static final int MAX_BYTES_PER_BLOCK = CHECKSUMS + Integer.BYTES;

    private static final Hasher64 XXH3 = Hashing.xxh3_64();
    private static final ByteAccess<ByteBuffer> WIRE_ORDER = ByteAccess.forByteBuffer(ByteOrder.BIG_ENDIAN);

    private final ByteBuffer bytes;
    private int at;

    JournalRecord(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    /** CRC32C cannot stand in here: all blocks that end in their own CRC32C, as ext4's superblock does, share one. */
    static long hash(Window payload, int at, int blocks) {
        return XXH3.hashBytesToLong(
                payload.buffer(), (long) payload.start() + at, (long) blocks * Block.SIZE, WIRE_ORDER);
    }

    JournalRecord at(int offset) {
        at = offset;
        return this;
    }

    JournalRecord begin(Kind kind, long sequence, long volume, long firstBlock, int count) {
        bytes.put(at + KIND, kind.code)
                .putLong(at + SEQUENCE, sequence)
                .putLong(at + VOLUME, volume)
                .putLong(at + FIRST_BLOCK, firstBlock)
                .putInt(at + COUNT, count);
        return this;
    }

    /** @param checksums those of the payload's blocks, from index {@code firstChecksum} */
    void describePayload(long firstSlot, Window payload, int payloadAt, int[] checksums, int firstChecksum) {
        boolean inline = kind() == Kind.INLINE;
        bytes.putLong(at + FIRST_SLOT, firstSlot)
                .putLong(at + PAYLOAD_HASH, inline ? 0 : hash(payload, payloadAt, count()));
        for (int i = 0; i < count(); i++) {
            bytes.putInt(at + CHECKSUMS + i * Integer.BYTES, checksums[firstChecksum + i]);
        }
        if (inline) {
            bytes.put(inlinePayload(), payload.buffer(), payload.start() + payloadAt, count() * Block.SIZE);
        }
    }

    Kind kind() {
        byte code = bytes.get(at + KIND);
        for (int i = 0; i < Kind.ALL.size(); i++) {
            if (Kind.ALL.get(i).code == code) {
                return Kind.ALL.get(i);
            }
        }
        throw new IllegalStateException("the journal holds a record of unknown kind " + code);
    }

    long sequence() {
        return bytes.getLong(at + SEQUENCE);
    }

    long volume() {
        return bytes.getLong(at + VOLUME);
    }

    long firstBlock() {
        return bytes.getLong(at + FIRST_BLOCK);
    }

    int count() {
        return bytes.getInt(at + COUNT);
    }

    long firstSlot() {
        return bytes.getLong(at + FIRST_SLOT);
    }

    long payloadHash() {
        return bytes.getLong(at + PAYLOAD_HASH);
    }

    int checksum(int block) {
        return bytes.getInt(at + CHECKSUMS + block * Integer.BYTES);
    }

    void copyInlinePayload(Window into) {
        into.put(0, bytes, inlinePayload(), count() * Block.SIZE);
    }

    private int inlinePayload() {
        return at + CHECKSUMS + count() * Integer.BYTES;
    }

    /** The offset of the next record. */
    int end() {
        return switch (kind()) {
            case HOLE -> at + HOLE_SIZE;
            case STORED -> inlinePayload();
            case INLINE -> inlinePayload() + count() * Block.SIZE;
        };
    }
}
