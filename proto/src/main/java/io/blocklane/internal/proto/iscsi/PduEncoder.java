package io.blocklane.internal.proto.iscsi;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/**
 * Frames PDUs for a TCP stream: the header and its digest before the data, and the padding and data digest after it.
 * Each method reuses the buffer that it returns.
 */
public final class PduEncoder {
    /** The most that framing adds to a PDU's data. */
    public static final int MAX_OVERHEAD = Pdu.SIZE + 2 * Pdu.DIGEST_SIZE + Integer.BYTES;

    private final ByteBuffer head =
            ByteBuffer.allocate(Pdu.SIZE + Pdu.DIGEST_SIZE).order(ByteOrder.LITTLE_ENDIAN);
    private final ByteBuffer tail =
            ByteBuffer.allocate(Integer.BYTES + Pdu.DIGEST_SIZE).order(ByteOrder.LITTLE_ENDIAN);
    private final CRC32C crc = new CRC32C();
    private SessionParameters parameters = SessionParameters.DEFAULTS;

    public void use(SessionParameters agreed) {
        parameters = agreed;
    }

    public ByteBuffer head(Pdu header) {
        head.clear().put(header.bytes());
        if (parameters.headerDigest()) {
            crc.reset();
            crc.update(header.bytes());
            head.putInt((int) crc.getValue());
        }
        return head.flip();
    }

    /** The padding and digest for the remaining bytes of {@code data}. The position of {@code data} is unchanged. */
    public ByteBuffer tail(ByteBuffer data) {
        int padding = Pdu.padding(data.remaining());
        tail.clear().putInt(0, 0).position(padding);
        if (parameters.dataDigest() && data.hasRemaining()) {
            int start = data.position();
            crc.reset();
            crc.update(data);
            data.position(start);
            crc.update(tail.array(), 0, padding);
            tail.putInt((int) crc.getValue());
        }
        return tail.flip();
    }
}
