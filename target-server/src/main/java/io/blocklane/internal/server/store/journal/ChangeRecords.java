package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import java.nio.ByteBuffer;

/**
 * The journal records of one request, which any thread can build. They get their sequence number when the writer thread
 * {@link Journal#add}s them.
 */
public final class ChangeRecords {
    private static final int INITIAL_BYTES = 64;

    private ByteBuffer bytes = ByteBuffer.allocate(INITIAL_BYTES);
    private JournalRecord record = new JournalRecord(bytes);
    private int length;
    private boolean reliesOnSlots;

    public void clear() {
        length = 0;
        reliesOnSlots = false;
    }

    public void addHole(long volume, long firstBlock, int count) {
        append(JournalRecord.Kind.HOLE, volume, firstBlock, count);
    }

    /** Adds a run of blocks that goes to a run of slots. The payload is at offset {@code at} of {@code data}. */
    public void addBlocks(
            JournalRecord.Kind kind,
            long volume,
            long firstBlock,
            long firstSlot,
            int count,
            BufferSlice data,
            int at) {
        append(kind, volume, firstBlock, count).describePayload(firstSlot, data, at);
        reliesOnSlots |= kind == JournalRecord.Kind.STORED;
    }

    private JournalRecord append(JournalRecord.Kind kind, long volume, long firstBlock, int count) {
        int start = length;
        length += JournalRecord.sizeOf(kind, count);
        if (length > bytes.capacity()) {
            bytes = ByteBuffer.allocate(Math.max(length, 2 * start)).put(0, bytes, 0, start);
            record = new JournalRecord(bytes);
        }
        return record.at(start).begin(kind, volume, firstBlock, count);
    }

    /** Whether some payload is only in the slots, so that a sync of the journal does not make the change durable. */
    public boolean reliesOnSlots() {
        return reliesOnSlots;
    }

    ByteBuffer bytes() {
        return bytes;
    }

    int length() {
        return length;
    }
}
