package io.blocklane.internal.proto.nvme;

import io.blocklane.internal.proto.MalformedException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Splits a TCP stream into NVMe/TCP PDUs, and checks their digests. The decoder buffers only the header. Data goes to
 * the handler as it arrives, so the decoder never allocates memory for a length that a peer merely claims.
 */
public final class TcpPduDecoder {
    /** Receives each PDU in three steps: its header, its data in any number of parts, and its end. */
    public interface Handler {
        /** The handler must throw if it does not accept that much data. */
        void onHeader(TcpPdu.Type type, ByteBuffer header, int dataLength) throws IOException;

        /** A part of the data, not yet checked against its digest. */
        void onData(ByteBuffer source, int index, int length);

        /** @param intact false if the data does not match its digest. The stream itself is still in order then */
        void onEnd(TcpPdu.Type type, ByteBuffer header, boolean intact) throws IOException;
    }

    private enum Part {
        COMMON_HEADER,
        HEADER,
        HEADER_DIGEST,
        PADDING,
        DATA,
        DATA_DIGEST
    }

    private static final LeField DIGEST = LeField.bytes(0, TcpPdu.DIGEST_SIZE);

    private final Handler handler;
    private final ByteBuffer header = ByteBuffer.allocate(TcpPdu.MAX_HEADER_SIZE);
    private final ByteBuffer digest = ByteBuffer.allocate(TcpPdu.DIGEST_SIZE);
    private final CRC32C crc = new CRC32C();
    private TcpPdu.Framing framing = TcpPdu.Framing.PLAIN;
    private TcpPdu.Type type = TcpPdu.Type.INITIALIZE;
    private Part part = Part.COMMON_HEADER;
    private int missing = TcpPdu.COMMON_SIZE;
    private int dataLength;
    private boolean headerDigestFailed;
    private boolean stopped;

    public TcpPduDecoder(Handler handler) {
        this.handler = handler;
    }

    /** Applies the agreed digests from the next PDU on. */
    public void use(TcpPdu.Framing agreed) {
        framing = agreed;
    }

    /** Stops decoding. The handler gets no further calls. */
    public void stop() {
        stopped = true;
    }

    /** Whether a wrong header digest is the reason why {@link #decode} has thrown. */
    public boolean hasHeaderDigestFailed() {
        return headerDigestFailed;
    }

    /** How many of the stream's next bytes are data of the current PDU. */
    public int dataMissing() {
        return !stopped && part == Part.DATA ? missing : 0;
    }

    /** The data length of the last PDU whose header has arrived. */
    public int lastDataLength() {
        return dataLength;
    }

    /** Consumes all of {@code input}. */
    public void decode(ByteBuffer input) throws IOException {
        while (!stopped && (missing == 0 || input.hasRemaining())) {
            if (missing == 0) {
                advance();
            } else {
                take(input, Math.min(missing, input.remaining()));
            }
        }
    }

    private void take(ByteBuffer input, int count) {
        int from = input.position();
        switch (part) {
            case COMMON_HEADER -> input.get(from, header.array(), TcpPdu.COMMON_SIZE - missing, count);
            case HEADER -> input.get(from, header.array(), type.headerLength - missing, count);
            case HEADER_DIGEST, DATA_DIGEST -> input.get(from, digest.array(), TcpPdu.DIGEST_SIZE - missing, count);
            case PADDING -> {}
            case DATA -> {
                handler.onData(input, from, count);
                if (hasDataDigest()) {
                    int limit = input.limit();
                    crc.update(input.limit(from + count));
                    input.limit(limit);
                }
            }
        }
        input.position(from + count);
        missing -= count;
    }

    private void advance() throws IOException {
        switch (part) {
            case COMMON_HEADER -> {
                type = checkedType();
                expect(Part.HEADER, type.headerLength - TcpPdu.COMMON_SIZE);
            }
            case HEADER -> expect(Part.HEADER_DIGEST, headerDigestSize());
            case HEADER_DIGEST -> onHeader();
            case PADDING -> expect(Part.DATA, dataLength);
            case DATA -> expect(Part.DATA_DIGEST, hasDataDigest() ? TcpPdu.DIGEST_SIZE : 0);
            case DATA_DIGEST -> {
                expect(Part.COMMON_HEADER, TcpPdu.COMMON_SIZE);
                handler.onEnd(type, header, !hasDataDigest() || matchesDigest());
            }
        }
    }

    private TcpPdu.Type checkedType() throws MalformedException {
        TcpPdu.Type found = TcpPdu.Type.of(TcpPdu.TYPE.getInt(header));
        if (found == null || TcpPdu.HEADER_LENGTH.get(header) != found.headerLength) {
            throw new MalformedException("no NVMe/TCP PDU has the type %d and a header of %d bytes"
                    .formatted(TcpPdu.TYPE.get(header), TcpPdu.HEADER_LENGTH.get(header)));
        }
        return found;
    }

    private void onHeader() throws IOException {
        if (headerDigestSize() > 0) {
            crc.reset();
            crc.update(header.array(), 0, type.headerLength);
            if (!matchesDigest()) {
                headerDigestFailed = true;
                throw new MalformedException("a header digest is wrong");
            }
        }
        int headerEnd = type.headerLength + headerDigestSize();
        long length = TcpPdu.LENGTH.get(header);
        boolean hasData = length != headerEnd;
        int dataStart = hasData && type.takesDigests() ? TcpPdu.DATA_START.getInt(header) : headerEnd;
        long data = length - dataStart - (hasData && takesDataDigest() ? TcpPdu.DIGEST_SIZE : 0);
        if (dataStart < headerEnd || (hasData && data <= 0) || data > Integer.MAX_VALUE) {
            throw new MalformedException("a PDU of " + length + " bytes cannot have its data at offset " + dataStart);
        }
        dataLength = (int) data;
        crc.reset();
        handler.onHeader(type, header, dataLength);
        expect(Part.PADDING, dataStart - headerEnd);
    }

    private int headerDigestSize() {
        return framing.headerDigest() && type.takesDigests() ? TcpPdu.DIGEST_SIZE : 0;
    }

    private boolean takesDataDigest() {
        return framing.dataDigest() && type.takesDigests();
    }

    private boolean hasDataDigest() {
        return takesDataDigest() && dataLength > 0;
    }

    private boolean matchesDigest() {
        return DIGEST.get(digest) == crc.getValue();
    }

    private void expect(Part next, int bytes) {
        part = next;
        missing = bytes;
    }
}
