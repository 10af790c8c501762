package io.blocklane.internal.server.backup;

import com.dynatrace.hash4j.hashing.Hashing;
import io.blocklane.internal.server.volume.Volume;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/**
 * One record of a backup stream. Each record's checksum covers the previous record's checksum, so no record can be
 * dropped or moved undetected.
 */
final class BackupRecord {
    static final String MAGIC = "blocklane backup 1\n";

    static final byte HEADER = 'V';
    static final byte DATA = 'D';
    static final byte HOLE = 'H';
    static final byte END = 'E';
    /** The sender gave up. The payload says why. */
    static final byte FAILURE = 'X';

    private static final int PREVIOUS_CHECKSUM = 0;
    private static final int KIND = 8;
    private static final int OFFSET = 9;
    private static final int LENGTH = 17;
    private static final int PAYLOAD = 21;

    private final byte[] array = new byte[PAYLOAD + Volume.MAX_TRANSFER + Long.BYTES];
    private final ByteBuffer bytes = ByteBuffer.wrap(array);

    byte kind() {
        return bytes.get(KIND);
    }

    long offset() {
        return bytes.getLong(OFFSET);
    }

    int length() {
        return bytes.getInt(LENGTH);
    }

    ByteBuffer payload() {
        return bytes.slice(PAYLOAD, kind() == HOLE ? 0 : length());
    }

    private int end() {
        return PAYLOAD + payload().limit();
    }

    private long checksum() {
        long checksum = Hashing.xxh3_64().hashBytesToLong(array, 0, end());
        bytes.putLong(PREVIOUS_CHECKSUM, checksum);
        return checksum;
    }

    void write(OutputStream out, byte kind, long offset, int length, ByteBuffer payload) throws IOException {
        bytes.put(KIND, kind)
                .putLong(OFFSET, offset)
                .putInt(LENGTH, length)
                .put(PAYLOAD, payload, payload.position(), payload.remaining());
        bytes.putLong(end(), checksum());
        out.write(array, KIND, end() + Long.BYTES - KIND);
    }

    /** Reads the next record. Returns its length in the stream, or 0 if it is damaged. */
    int read(DataInputStream in) throws IOException {
        in.readFully(array, KIND, PAYLOAD - KIND);
        if (length() < 0 || length() > Volume.MAX_TRANSFER) {
            return 0;
        }
        in.readFully(array, PAYLOAD, payload().limit() + Long.BYTES);
        return bytes.getLong(end()) == checksum() ? end() + Long.BYTES - KIND : 0;
    }
}
