package io.blocklane.internal.proto.nvme;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * Frames NVMe/TCP PDUs: the header, its digest and the padding before the data, and the data digest after it. Each
 * method reuses the buffer that it returns.
 */
public final class TcpPduEncoder {
    /** The most that framing adds to a PDU's data. The data starts at an offset that fits in one byte. */
    public static final int MAX_OVERHEAD = 256 + TcpPdu.DIGEST_SIZE;

    private static final LeField DIGEST = LeField.bytes(0, TcpPdu.DIGEST_SIZE);

    private final ByteBuffer head = ByteBuffer.allocate(MAX_OVERHEAD);
    private final ByteBuffer tail = ByteBuffer.allocate(TcpPdu.DIGEST_SIZE);
    private final CRC32C crc = new CRC32C();
    private TcpPdu.Framing framing = TcpPdu.Framing.PLAIN;
    private TcpPdu.Type type = TcpPdu.Type.INITIALIZE;

    public void use(TcpPdu.Framing agreed) {
        framing = agreed;
    }

    /** Starts a PDU, and returns its zeroed header for the caller to fill in. */
    public ByteBuffer begin(TcpPdu.Type next) {
        type = next;
        Arrays.fill(head.array(), 0, head.limit(), (byte) 0);
        TcpPdu.TYPE.put(head.clear(), type.code);
        TcpPdu.HEADER_LENGTH.put(head, type.headerLength);
        return head;
    }

    /** Completes the header for that much data, and returns everything that goes before the data. */
    public ByteBuffer head(int dataLength) {
        boolean headerDigest = framing.headerDigest() && type.takesDigests();
        int end = type.headerLength + (headerDigest ? TcpPdu.DIGEST_SIZE : 0);
        if (dataLength > 0) {
            end += Math.floorMod(-end, framing.alignment());
            TcpPdu.DATA_START.put(head, end);
        }
        TcpPdu.HAS_HEADER_DIGEST.put(head, headerDigest);
        TcpPdu.HAS_DATA_DIGEST.put(head, hasDataDigest(dataLength));
        TcpPdu.LENGTH.put(head, end + dataLength + (hasDataDigest(dataLength) ? TcpPdu.DIGEST_SIZE : 0));
        if (headerDigest) {
            crc.reset();
            crc.update(head.array(), 0, type.headerLength);
            head.putInt(type.headerLength, Integer.reverseBytes((int) crc.getValue()));
        }
        return head.limit(end);
    }

    private boolean hasDataDigest(int dataLength) {
        return framing.dataDigest() && dataLength > 0;
    }

    /**
     * The digest of the remaining bytes of {@code data}, if there is one. The position of {@code data} is unchanged.
     */
    public ByteBuffer tail(ByteBuffer data) {
        if (!hasDataDigest(data.remaining())) {
            return tail.limit(0);
        }
        int start = data.position();
        crc.reset();
        crc.update(data);
        data.position(start);
        DIGEST.put(tail.clear(), crc.getValue());
        return tail;
    }
}
