package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** A view of one journal record: a run of a volume's blocks that moved to a run of slots, or became a hole. */
public final class JournalRecord implements BlockMap.Checksums {
    public enum Kind {
        /** The payload is only in the slots. The record's checksums let recovery tell whether it reached the disk. */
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
    private static final int PAYLOAD_CRC32 = 37;
    private static final int CHECKSUMS = 41;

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
            case STORED -> CHECKSUMS + count * Integer.BYTES;
            case INLINE -> CHECKSUMS + count * (Integer.BYTES + Block.SIZE);
        };
    }

    /** Computes the checksums of the payload, and copies the payload into an inline record. */
    void describePayload(long firstSlot, BufferSlice payload, int payloadAt) {
        boolean inline = kind() == Kind.INLINE;
        bytes.putLong(at + FIRST_SLOT, firstSlot)
                .putInt(at + PAYLOAD_CRC32, inline ? 0 : payload.crc32(payloadAt, count() * Block.SIZE));
        for (int i = 0; i < count(); i++) {
            bytes.putInt(at + CHECKSUMS + i * Integer.BYTES, payload.crc32c(payloadAt + i * Block.SIZE, Block.SIZE));
        }
        if (inline) {
            bytes.put(inlinePayload(), payload.buffer(), payload.start() + payloadAt, count() * Block.SIZE);
        }
    }

    public Kind kind() {
        byte code = bytes.get(at + KIND);
        for (int i = 0; i < Kind.ALL.size(); i++) {
            if (Kind.ALL.get(i).code == code) {
                return Kind.ALL.get(i);
            }
        }
        throw new IllegalStateException("the journal holds a record of unknown kind " + code);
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

    /**
     * Whether {@code payload} matches the checksums of this {@link Kind#STORED} record. Both CRC32 and CRC32C are
     * compared, because one is not enough: all blocks that end in their own CRC32C, as ext4's superblock does, have the
     * same CRC32C, and likewise for CRC32.
     */
    public boolean matchesPayload(BufferSlice payload) {
        return payload.crc32(0, count() * Block.SIZE) == bytes.getInt(at + PAYLOAD_CRC32)
                && IntStream.range(0, count()).allMatch(i -> payload.crc32c(i * Block.SIZE, Block.SIZE) == checksum(i));
    }

    @Override
    public int checksum(int block) {
        return bytes.getInt(at + CHECKSUMS + block * Integer.BYTES);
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
        return at + CHECKSUMS + count() * Integer.BYTES;
    }

    /** The offset of the next record. */
    public int end() {
        return at + sizeOf(kind(), count());
    }
}
