package io.blocklane.internal.proto.srp;

import io.blocklane.internal.proto.Field;
import io.blocklane.internal.proto.MalformedException;
import java.nio.ByteBuffer;
import java.util.stream.Stream;

/**
 * SRP_LOGIN_REQ, SRP_LOGIN_RSP and SRP_LOGIN_REJ, which travel in the connection manager's private data. The request
 * has the shortened layout that Linux uses over RDMA CM.
 */
public final class SrpLogin {
    public static final int DIRECT_AND_INDIRECT = 0x06;
    public static final int NO_IMMEDIATE_DATA = 0;

    private SrpLogin() {}

    private static ByteBuffer open(byte[] data, int size, Field opcode, int expected, String what)
            throws MalformedException {
        ByteBuffer bytes = ByteBuffer.wrap(data);
        if (data.length < size || opcode.get(bytes) != expected) {
            throw new MalformedException("the private data is not an SRP " + what);
        }
        return bytes;
    }

    /** @param immediateOffset where immediate data starts in a command, or {@link #NO_IMMEDIATE_DATA} */
    public record Request(
            long tag,
            int formats,
            boolean additionalChannel,
            long maxIuLength,
            PortId initiator,
            PortId target,
            int immediateOffset) {
        private static final int SIZE = 56;
        private static final int LOGIN_REQUEST = 0x00;
        private static final Field TAG = Field.bytes(0, 8);
        private static final Field FORMATS = Field.bytes(8, 2);
        private static final Field WANTS_IMMEDIATE = Field.bit(10, 7);
        private static final Field ADDITIONAL_CHANNEL = Field.bits(10, 1, 0);
        private static final Field OPCODE = Field.bytes(11, 1);
        private static final Field MAX_IU_LENGTH = Field.bytes(12, 4);
        private static final int INITIATOR = 16;
        private static final int TARGET = 32;
        private static final Field IMMEDIATE_OFFSET = Field.bytes(48, 2);

        public static Request parse(byte[] data) throws MalformedException {
            ByteBuffer bytes = open(data, SIZE, OPCODE, LOGIN_REQUEST, "login request");
            return new Request(
                    TAG.get(bytes),
                    FORMATS.getInt(bytes),
                    ADDITIONAL_CHANNEL.isSet(bytes),
                    MAX_IU_LENGTH.get(bytes),
                    PortId.read(bytes, INITIATOR),
                    PortId.read(bytes, TARGET),
                    WANTS_IMMEDIATE.isSet(bytes) ? IMMEDIATE_OFFSET.getInt(bytes) : NO_IMMEDIATE_DATA);
        }

        public byte[] encode() {
            ByteBuffer bytes = ByteBuffer.allocate(SIZE);
            TAG.put(bytes, tag);
            FORMATS.put(bytes, formats);
            WANTS_IMMEDIATE.put(bytes, immediateOffset != NO_IMMEDIATE_DATA);
            ADDITIONAL_CHANNEL.put(bytes, additionalChannel);
            MAX_IU_LENGTH.put(bytes, maxIuLength);
            initiator.write(bytes, INITIATOR);
            target.write(bytes, TARGET);
            IMMEDIATE_OFFSET.put(bytes, immediateOffset);
            return bytes.array();
        }
    }

    /** @param otherChannels what became of the nexus's older channels */
    public record Response(
            long tag,
            long credits,
            long maxCommandLength,
            long maxResponseLength,
            int otherChannels,
            boolean immediateData) {
        public static final int NO_OTHER_CHANNELS = 0;
        public static final int OTHERS_CLOSED = 1;
        public static final int OTHERS_KEPT = 2;

        private static final int SIZE = 52;
        private static final int LOGIN_RESPONSE = 0xC0;
        private static final Field OPCODE = Field.bytes(0, 1);
        private static final Field CREDITS = Field.bytes(4, 4);
        private static final Field TAG = Field.bytes(8, 8);
        private static final Field MAX_COMMAND_LENGTH = Field.bytes(16, 4);
        private static final Field MAX_RESPONSE_LENGTH = Field.bytes(20, 4);
        private static final Field FORMATS = Field.bytes(24, 2);
        private static final Field IMMEDIATE_DATA = Field.bit(26, 7);
        private static final Field OTHER_CHANNELS = Field.bits(26, 1, 0);

        public static Response parse(byte[] data) throws MalformedException {
            ByteBuffer bytes = open(data, SIZE, OPCODE, LOGIN_RESPONSE, "login response");
            return new Response(
                    TAG.get(bytes),
                    CREDITS.get(bytes),
                    MAX_COMMAND_LENGTH.get(bytes),
                    MAX_RESPONSE_LENGTH.get(bytes),
                    OTHER_CHANNELS.getInt(bytes),
                    IMMEDIATE_DATA.isSet(bytes));
        }

        public byte[] encode() {
            ByteBuffer bytes = ByteBuffer.allocate(SIZE);
            OPCODE.put(bytes, LOGIN_RESPONSE);
            CREDITS.put(bytes, credits);
            TAG.put(bytes, tag);
            MAX_COMMAND_LENGTH.put(bytes, maxCommandLength);
            MAX_RESPONSE_LENGTH.put(bytes, maxResponseLength);
            FORMATS.put(bytes, DIRECT_AND_INDIRECT);
            IMMEDIATE_DATA.put(bytes, immediateData);
            OTHER_CHANNELS.put(bytes, otherChannels);
            return bytes.array();
        }
    }

    public enum Reason {
        UNSPECIFIED(0, "access denied, or no reason given"),
        NO_RESOURCES(1, "the target is out of resources, or disabled"),
        IU_TOO_LARGE(2, "the requested message size is not supported"),
        UNKNOWN_TARGET(3, "there is no such target"),
        DESCRIPTOR_FORMAT(4, "a descriptor format is not supported"),
        NO_MULTICHANNEL(5, "multiple channels are not supported"),
        CHANNEL_LIMIT(6, "too many channels or, from LIO, access denied");

        private static final int BASE = 0x00010000;

        private final int code;
        private final String meaning;

        Reason(int number, String meaning) {
            this.code = BASE + number;
            this.meaning = meaning;
        }

        public String meaning() {
            return meaning;
        }
    }

    public record Reject(long tag, Reason reason) {
        private static final int SIZE = 32;
        private static final int LOGIN_REJECT = 0xC2;
        private static final Field OPCODE = Field.bytes(0, 1);
        private static final Field REASON = Field.bytes(4, 4);
        private static final Field TAG = Field.bytes(8, 8);
        private static final Field FORMATS = Field.bytes(24, 2);

        public static Reject parse(byte[] data) throws MalformedException {
            ByteBuffer bytes = open(data, SIZE, OPCODE, LOGIN_REJECT, "login reject");
            return new Reject(
                    TAG.get(bytes),
                    Stream.of(Reason.values())
                            .filter(known -> known.code == REASON.get(bytes))
                            .findFirst()
                            .orElse(Reason.UNSPECIFIED));
        }

        public byte[] encode() {
            ByteBuffer bytes = ByteBuffer.allocate(SIZE);
            OPCODE.put(bytes, LOGIN_REJECT);
            REASON.put(bytes, reason.code);
            TAG.put(bytes, tag);
            FORMATS.put(bytes, DIRECT_AND_INDIRECT);
            return bytes.array();
        }
    }
}
