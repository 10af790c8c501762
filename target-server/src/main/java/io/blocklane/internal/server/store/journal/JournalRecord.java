package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockChecksum;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** A view of one journal record: a run of a volume's blocks that moved to a run of slots, or became a hole. */
public final class JournalRecord implements BlockMap.Checksums {
    public enum Kind {
        /** The payload is only in the slots. The record's checksums let recovery tell whether it reached the disk. */
        STORED(STORED_CODE),
        /** The record carries the payload too, so syncing the log is enough to make it durable. */
        INLINE(INLINE_CODE),
        HOLE(HOLE_CODE);

        private final byte code;

        Kind(byte code) {
            this.code = code;
        }
    }

    private static final byte STORED_CODE = 's';
    private static final byte INLINE_CODE = 'i';
    private static final byte HOLE_CODE = 'H';
    private static final byte FORMAT_1_STORED_CODE = 'S';
    private static final byte FORMAT_1_INLINE_CODE = 'I';

    private static final int KIND = 0;
    private static final int SEQUENCE = 1;
    private static final int VOLUME = 9;
    private static final int FIRST_BLOCK = 17;
    private static final int COUNT = 25;
    private static final int HOLE_SIZE = 29;
    private static final int FIRST_SLOT = 29;
    private static final int CHECKSUMS = 37;

    // A record of format 1 has one CRC32 for its whole payload, and then a CRC32C for each block. It is only ever read.
    private static final int FORMAT_1_PAYLOAD_CRC32 = 37;
    private static final int FORMAT_1_CRC32CS = 41;

    private final ByteBuffer bytes;
    private int at;

    public JournalRecord(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    public JournalRecord at(int offset) {
        at = offset;
        return this;
    }

    /** The sequence number is left open, because only the writer thread can give it. */
    JournalRecord begin(Kind kind, long volume, long firstBlock, int count) {
        bytes.put(at + KIND, kind.code)
                .putLong(at + VOLUME, volume)
                .putLong(at + FIRST_BLOCK, firstBlock)
                .putInt(at + COUNT, count);
        return this;
    }

    void setSequence(long sequence) {
        bytes.putLong(at + SEQUENCE, sequence);
    }

    /** The size of a record for that many blocks. */
    static int sizeOf(Kind kind, int count) {
        return switch (kind) {
            case HOLE -> HOLE_SIZE;
            case STORED -> CHECKSUMS + count * Long.BYTES;
            case INLINE -> CHECKSUMS + count * (Long.BYTES + Block.SIZE);
        };
    }

    /** Computes the checksums of the payload, and copies the payload into an inline record. */
    void describePayload(long firstSlot, BufferSlice payload, int payloadAt) {
        bytes.putLong(at + FIRST_SLOT, firstSlot);
        for (int i = 0; i < count(); i++) {
            bytes.putLong(at + CHECKSUMS + i * Long.BYTES, BlockChecksum.of(payload, payloadAt + i * Block.SIZE));
        }
        if (kind() == Kind.INLINE) {
            bytes.put(inlinePayload(), payload.buffer(), payload.start() + payloadAt, count() * Block.SIZE);
        }
    }

    public Kind kind() {
        byte code = bytes.get(at + KIND);
        return switch (code) {
            case STORED_CODE, FORMAT_1_STORED_CODE -> Kind.STORED;
            case INLINE_CODE, FORMAT_1_INLINE_CODE -> Kind.INLINE;
            case HOLE_CODE -> Kind.HOLE;
            default -> throw new IllegalStateException("the journal holds a record of unknown kind " + code);
        };
    }

    public long sequence() {
        return bytes.getLong(at + SEQUENCE);
    }

    public long volume() {
        return bytes.getLong(at + VOLUME);
    }

    public long firstBlock() {
        return bytes.getLong(at + FIRST_BLOCK);
    }

    public int count() {
        return bytes.getInt(at + COUNT);
    }

    public long firstSlot() {
        return bytes.getLong(at + FIRST_SLOT);
    }

    private boolean isOfFormat1() {
        byte code = bytes.get(at + KIND);
        return code == FORMAT_1_STORED_CODE || code == FORMAT_1_INLINE_CODE;
    }

    /** Whether {@code payload} matches the checksums of this {@link Kind#STORED} record. */
    public boolean matchesPayload(BufferSlice payload) {
        if (isOfFormat1() && payload.crc32(0, count() * Block.SIZE) != bytes.getInt(at + FORMAT_1_PAYLOAD_CRC32)) {
            return false;
        }
        return IntStream.range(0, count()).allMatch(i -> BlockChecksum.matches(checksum(i), payload, i * Block.SIZE));
    }

    @Override
    public long checksum(int block) {
        return isOfFormat1()
                ? BlockChecksum.of(bytes.getInt(at + FORMAT_1_CRC32CS + block * Integer.BYTES), 0)
                : bytes.getLong(at + CHECKSUMS + block * Long.BYTES);
    }

    /** Applies the record to the block map, which makes it visible to readers. Live writes and replay both use this. */
    public void applyTo(BlockMap map, StoredVolume target) throws IOException {
        if (kind() == Kind.HOLE) {
            map.discard(target, firstBlock(), firstBlock() + count(), sequence());
            return;
        }
        map.assign(target, firstBlock(), firstSlot(), count(), this, sequence());
    }

    public void copyInlinePayload(BufferSlice into) {
        into.put(0, bytes, inlinePayload(), count() * Block.SIZE);
    }

    int inlinePayload() {
        return endOfChecksums();
    }

    private int endOfChecksums() {
        return isOfFormat1() ? at + FORMAT_1_CRC32CS + count() * Integer.BYTES : at + CHECKSUMS + count() * Long.BYTES;
    }

    /** The offset of the next record. */
    public int end() {
        return switch (kind()) {
            case HOLE -> at + HOLE_SIZE;
            case STORED -> endOfChecksums();
            case INLINE -> endOfChecksums() + count() * Block.SIZE;
        };
    }
}
