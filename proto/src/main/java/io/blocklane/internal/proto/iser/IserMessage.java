package io.blocklane.internal.proto.iser;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A movable view of one iSER Send message (RFC 7145): the iSER header, then an iSCSI header, then the PDU's data. */
public final class IserMessage {
    public static final int HEADER_SIZE = 28;
    public static final int DATA_OFFSET = HEADER_SIZE + Pdu.SIZE;

    private static final int CONTROL = 1;
    public static final int HELLO = 2;

    private static final int HELLO_REPLY = 3;
    private static final int FLAGS = 0;
    private static final int OPCODE_SHIFT = 4;
    private static final int WRITE_KEY_VALID = 0x08;
    private static final int READ_KEY_VALID = 0x04;
    private static final int WRITE_KEY = 4;
    private static final int WRITE_ADDRESS = 8;
    private static final int READ_KEY = 16;
    private static final int READ_ADDRESS = 20;
    private static final int VERSIONS = 1;
    private static final int READ_DEPTH = 2;
    private static final byte VERSION_10_ONLY = (byte) 0xAA;
    private static final byte NO_ZERO_BASED_ADDRESSES_NOR_INVALIDATION = (byte) 0xC0;

    private final ByteBuffer bytes;
    private int at;

    public IserMessage(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    /**
     * The private data that both sides give the connection manager. It declines zero-based addresses and remote
     * invalidation, because later commands could not use an invalidated key.
     */
    public static byte[] privateData() {
        return new byte[] {NO_ZERO_BASED_ADDRESSES_NOR_INVALIDATION, 0, 0, 0};
    }

    public IserMessage at(int offset) {
        at = offset;
        return this;
    }

    public int opcode() {
        return Byte.toUnsignedInt(bytes.get(at + FLAGS)) >> OPCODE_SHIFT;
    }

    /**
     * Whether the header advertises a buffer: for data-out if {@code write}, and otherwise for data-in. The methods
     * below use {@code write} in the same way.
     */
    public boolean hasKey(boolean write) {
        return (bytes.get(at + FLAGS) & (write ? WRITE_KEY_VALID : READ_KEY_VALID)) != 0;
    }

    public int key(boolean write) {
        return bytes.getInt(at + (write ? WRITE_KEY : READ_KEY));
    }

    /** The address of the advertised buffer. For a write, it already points past the unsolicited data. */
    public long address(boolean write) {
        return bytes.getLong(at + (write ? WRITE_ADDRESS : READ_ADDRESS));
    }

    /** Advertises a buffer in the iSER header. Call this after {@link #put}, which clears the header. */
    public void advertise(boolean write, int key, long address) {
        bytes.put(at + FLAGS, (byte) (bytes.get(at + FLAGS) | (write ? WRITE_KEY_VALID : READ_KEY_VALID)))
                .putInt(at + (write ? WRITE_KEY : READ_KEY), key)
                .putLong(at + (write ? WRITE_ADDRESS : READ_ADDRESS), address);
    }

    /** Writes a control message with the given PDU, and returns the message's length. */
    public int put(Pdu header, ByteBuffer data) {
        begin(CONTROL);
        bytes.put(at + HEADER_SIZE, header.bytes()).put(at + DATA_OFFSET, data, data.position(), data.remaining());
        return DATA_OFFSET + data.remaining();
    }

    public int offeredReadDepth() {
        return bytes.getChar(at + READ_DEPTH);
    }

    public int putHelloReply(int readDepth) {
        begin(HELLO_REPLY);
        bytes.put(at + VERSIONS, VERSION_10_ONLY).putChar(at + READ_DEPTH, (char) readDepth);
        return HEADER_SIZE;
    }

    private void begin(int opcode) {
        for (int i = 0; i < HEADER_SIZE; i += Integer.BYTES) {
            bytes.putInt(at + i, 0);
        }
        bytes.put(at + FLAGS, (byte) (opcode << OPCODE_SHIFT));
    }

    /** Hands a received control message of {@code length} bytes to the handler, using {@code header} for its header. */
    public void deliver(int length, Pdu header, PduDecoder.Handler handler) throws IOException {
        if (length < DATA_OFFSET || opcode() != CONTROL) {
            throw new MalformedException("a message is not an iSER control PDU");
        }
        bytes.get(at + HEADER_SIZE, header.bytes());
        int data = DATA_OFFSET + header.extraHeaderLength();
        if (data + header.dataLength() > length) {
            throw new MalformedException("a PDU is shorter than it claims");
        }
        handler.onHeader(header);
        handler.onData(bytes, at + data, header.dataLength());
        handler.onEnd(header);
    }
}
