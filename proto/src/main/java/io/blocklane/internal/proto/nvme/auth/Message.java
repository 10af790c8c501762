package io.blocklane.internal.proto.nvme.auth;

import io.blocklane.internal.proto.nvme.BytesField;
import io.blocklane.internal.proto.nvme.LeField;
import java.nio.ByteBuffer;
import java.util.stream.Stream;

/** The layouts of the authentication messages. */
final class Message {
    static final int HEADER_SIZE = 8;
    /** The size of the fixed part of a challenge, a reply or a success message. */
    static final int FIXED_SIZE = 16;

    /** The message's type and its id together. */
    static final LeField KIND = LeField.bytes(0, 2);

    static final LeField TRANSACTION = LeField.bytes(4, 2);

    static final int NEGOTIATE = 0x00_00;
    static final int CHALLENGE = 0x01_01;
    static final int REPLY = 0x02_01;
    static final int CONTROLLER_SUCCESS = 0x03_01;
    static final int HOST_SUCCESS = 0x04_01;
    static final int HOST_FAILURE = 0xF0_00;
    static final int CONTROLLER_FAILURE = 0xF1_00;

    // A negotiation, and each of the protocol descriptors that follow its header.
    static final LeField SECURE_CHANNEL = LeField.bytes(6, 1);
    static final LeField PROTOCOLS = LeField.bytes(7, 1);
    static final int DESCRIPTOR_SIZE = 64;
    static final LeField PROTOCOL = LeField.bytes(0, 1);
    static final LeField HASH_COUNT = LeField.bytes(2, 1);
    static final LeField GROUP_COUNT = LeField.bytes(3, 1);
    static final BytesField HASHES = new BytesField(4, 30);
    static final BytesField GROUPS = new BytesField(34, 30);
    static final int DH_HMAC_CHAP = 1;

    // A challenge, a reply and the controller's success message. Their values follow the fixed part.
    static final LeField HASH_LENGTH = LeField.bytes(6, 1);
    static final LeField HASH = LeField.bytes(8, 1);
    static final LeField GROUP = LeField.bytes(9, 1);
    /** In a reply, whether the host sends a challenge. In the success message, whether it has the response to that. */
    static final LeField IS_MUTUAL = LeField.bytes(8, 1).bit(0);

    static final LeField DH_LENGTH = LeField.bytes(10, 2);
    static final LeField SEQUENCE = LeField.bytes(12, 4);

    // A failure message.
    private static final LeField REASON = LeField.bytes(6, 1);
    static final LeField EXPLANATION = LeField.bytes(7, 1);
    static final int FAILED = 1;
    static final int PROTOCOL_UNUSABLE = 2;
    static final int SECURE_CHANNEL_MISMATCH = 3;
    static final int HASH_UNUSABLE = 4;
    static final int GROUP_UNUSABLE = 5;
    static final int INCORRECT_PAYLOAD = 6;
    static final int INCORRECT_MESSAGE = 7;

    private Message() {}

    /** Builds a message whose fixed part is followed by these values. */
    static ByteBuffer of(int kind, int transaction, byte[]... values) {
        ByteBuffer message = ByteBuffer.allocate(
                FIXED_SIZE + Stream.of(values).mapToInt(value -> value.length).sum());
        KIND.put(message, kind);
        TRANSACTION.put(message, transaction);
        message.position(FIXED_SIZE);
        Stream.of(values).forEach(message::put);
        return message.clear();
    }

    static ByteBuffer failure(int kind, int transaction, AuthenticationException cause) {
        ByteBuffer message = of(kind, transaction).limit(HEADER_SIZE);
        REASON.put(message, FAILED);
        EXPLANATION.put(message, cause.explanation);
        return message;
    }

    static void requireLength(ByteBuffer message, int length) throws AuthenticationException {
        if (message.limit() < length) {
            throw new AuthenticationException(INCORRECT_PAYLOAD, "it sent an authentication message that is too short");
        }
    }

    static void require(ByteBuffer message, int kind, int transaction) throws AuthenticationException {
        requireLength(message, FIXED_SIZE);
        if (KIND.get(message) != kind || TRANSACTION.get(message) != transaction) {
            throw new AuthenticationException(INCORRECT_MESSAGE, "it sent an authentication message out of turn");
        }
    }

    /** Reads a value that starts {@code offset} bytes after the fixed part. */
    static byte[] value(ByteBuffer message, int offset, int length) throws AuthenticationException {
        requireLength(message, FIXED_SIZE + offset + length);
        return new BytesField(FIXED_SIZE + offset, length).get(message);
    }
}
