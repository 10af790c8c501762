package io.blocklane.internal.proto.iscsi;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/** Frames PDUs for a TCP stream: what comes before the data, and what after. The results are good until the next call. */
public final class PduEncoder {
    /** The most that framing adds to a PDU's data. */
    public static final int MAX_OVERHEAD = Pdu.SIZE + 2 * Pdu.DIGEST_SIZE + Integer.BYTES;

    private final ByteBuffer frame =
            ByteBuffer.allocate(Pdu.SIZE + Pdu.DIGEST_SIZE).order(ByteOrder.LITTLE_ENDIAN);
    private final CRC32C crc = new CRC32C();
    private SessionParameters parameters = SessionParameters.DEFAULTS;

    public void use(SessionParameters agreed) {
        parameters = agreed;
    }

    public ByteBuffer head(Pdu header) {
        frame.clear().put(header.bytes());
        if (parameters.headerDigest()) {
            crc.reset();
            crc.update(header.bytes());
            frame.putInt((int) crc.getValue());
        }
        return frame.flip();
    }

    /** The padding and digest for what remains in {@code data}, whose position stays. */
    public ByteBuffer tail(ByteBuffer data) {
        int padding = Pdu.padding(data.remaining());
        frame.clear().putInt(0, 0).position(padding);
        if (parameters.dataDigest() && data.hasRemaining()) {
            int start = data.position();
            crc.reset();
            crc.update(data);
            data.position(start);
            crc.update(frame.array(), 0, padding);
            frame.putInt((int) crc.getValue());
        }
        return frame.flip();
    }
}
