package io.blocklane.internal.proto.iscsi;

import io.blocklane.internal.proto.MalformedException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/**
 * Splits a TCP stream into PDUs and checks their digests. The decoder buffers only the header. Data goes to the handler
 * as it arrives, so the decoder never allocates memory for a length that a peer merely claims.
 */
public final class PduDecoder {
    /** Receives each PDU in three steps: its header, its data in any number of parts, and its end. */
    public interface Handler {
        /** Receives the header. The handler must throw if the data length in it is not acceptable. */
        void onHeader(Pdu header) throws IOException;

        /** A part of the data, not yet checked against its digest. */
        void onData(ByteBuffer source, int index, int length);

        void onEnd(Pdu header) throws IOException;
    }

    private enum Part {
        HEADER,
        EXTRA_HEADER,
        HEADER_DIGEST,
        DATA,
        PADDING,
        DATA_DIGEST
    }

    private final Handler handler;
    private final Pdu header = new Pdu();
    private final ByteBuffer digest = ByteBuffer.allocate(Pdu.DIGEST_SIZE).order(ByteOrder.LITTLE_ENDIAN);
    private final CRC32C crc = new CRC32C();
    private SessionParameters parameters = SessionParameters.DEFAULTS;
    private Part part = Part.HEADER;
    private int missing = Pdu.SIZE;
    private int lastDataLength;
    private boolean stopped;

    public PduDecoder(Handler handler) {
        this.handler = handler;
    }

    /** Applies the negotiated digests from the next PDU on. */
    public void use(SessionParameters agreed) {
        parameters = agreed;
    }

    /** Stops decoding. The handler gets no further calls. */
    public void stop() {
        stopped = true;
    }

    /** How many of the stream's next bytes are data of the current PDU. */
    public int dataMissing() {
        return !stopped && part == Part.DATA ? missing : 0;
    }

    /** The data length of the last PDU whose header has arrived. */
    public int lastDataLength() {
        return lastDataLength;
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
            case HEADER -> input.get(from, header.bytes(), Pdu.SIZE - missing, count);
            case HEADER_DIGEST, DATA_DIGEST -> input.get(from, digest.array(), Pdu.DIGEST_SIZE - missing, count);
            case DATA -> handler.onData(input, from, count);
            case EXTRA_HEADER, PADDING -> {}
        }
        boolean summed =
                switch (part) {
                    case HEADER, EXTRA_HEADER -> parameters.headerDigest();
                    case DATA, PADDING -> parameters.dataDigest();
                    case HEADER_DIGEST, DATA_DIGEST -> false;
                };
        if (summed) {
            int limit = input.limit();
            crc.update(input.limit(from + count));
            input.limit(limit);
        }
        input.position(from + count);
        missing -= count;
    }

    private void advance() throws IOException {
        switch (part) {
            case HEADER -> expect(Part.EXTRA_HEADER, header.extraHeaderLength());
            case EXTRA_HEADER -> expect(Part.HEADER_DIGEST, parameters.headerDigest() ? Pdu.DIGEST_SIZE : 0);
            case HEADER_DIGEST -> {
                check(parameters.headerDigest(), "a header digest is wrong");
                handler.onHeader(header);
                lastDataLength = header.dataLength();
                expect(Part.DATA, lastDataLength);
            }
            case DATA -> expect(Part.PADDING, Pdu.padding(header.dataLength()));
            case PADDING -> expect(Part.DATA_DIGEST, hasDataDigest() ? Pdu.DIGEST_SIZE : 0);
            case DATA_DIGEST -> {
                check(hasDataDigest(), "a data digest is wrong");
                expect(Part.HEADER, Pdu.SIZE);
                handler.onEnd(header);
            }
        }
    }

    private boolean hasDataDigest() {
        return parameters.dataDigest() && header.dataLength() > 0;
    }

    private void expect(Part next, int bytes) {
        part = next;
        missing = bytes;
    }

    private void check(boolean enabled, String otherwise) throws MalformedException {
        if (enabled && digest.getInt(0) != (int) crc.getValue()) {
            throw new MalformedException(otherwise);
        }
        crc.reset();
    }
}
