package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A view of one frame, the unit that is appended to the journal: a checksummed header and a batch of records. */
public final class JournalFrame {
    private static final int CHECKSUM = 0;
    private static final int LENGTH = 4;
    private static final int NUMBER = 8;
    private static final int DURABLE_SEQUENCE = 16;

    static final int HEADER_BYTES = 24;
    static final int MAX_RECORD_BYTES = 512 * 1024;
    static final int MAX_BYTES = HEADER_BYTES + MAX_RECORD_BYTES;

    private final BufferSlice window;
    private final ByteBuffer bytes;
    private int at;

    JournalFrame(BufferSlice window) {
        this.window = window;
        bytes = window.buffer();
    }

    JournalFrame at(int offset) {
        at = offset;
        return this;
    }

    void fill(long number, long durableSequence, ByteBuffer records, int length) {
        bytes.putInt(at + LENGTH, length).putLong(at + NUMBER, number).putLong(at + DURABLE_SEQUENCE, durableSequence);
        window.put(at + HEADER_BYTES, records, 0, length);
        bytes.putInt(at + CHECKSUM, checksum());
    }

    /** Whether this is frame {@code number}, intact. The buffer must hold {@link #MAX_BYTES} from the frame's start. */
    boolean is(long number) {
        return bytes.getLong(at + NUMBER) == number
                && Integer.compareUnsigned(length(), MAX_RECORD_BYTES) <= 0
                && bytes.getInt(at + CHECKSUM) == checksum();
    }

    long number() {
        return bytes.getLong(at + NUMBER);
    }

    /** The payload of every change up to this sequence number was on disk before the frame was written. */
    public long durableSequence() {
        return bytes.getLong(at + DURABLE_SEQUENCE);
    }

    ByteBuffer records() {
        return window.slice(at + HEADER_BYTES, length());
    }

    public interface RecordVisitor {
        void visit(JournalRecord record) throws IOException;
    }

    public void forEachRecord(RecordVisitor visitor) throws IOException {
        ByteBuffer batch = records();
        JournalRecord record = new JournalRecord(batch);
        for (int offset = 0; offset < batch.limit(); offset = record.end()) {
            visitor.visit(record.at(offset));
        }
    }

    int size() {
        return HEADER_BYTES + length();
    }

    private int length() {
        return bytes.getInt(at + LENGTH);
    }

    private int checksum() {
        return window.crc32c(at + LENGTH, size() - LENGTH);
    }
}
