package io.blocklane.internal.proto.nvme;

import io.blocklane.internal.proto.MalformedException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The headers of NVMe/TCP's protocol data units (TCP, 3.6). */
public final class TcpPdu {
    public static final int COMMON_SIZE = 8;
    public static final int MAX_HEADER_SIZE = 128;
    public static final int DIGEST_SIZE = 4;
    /** The most in-capsule data of an admin or a fabrics command, whatever Identify Controller says. */
    public static final int ADMIN_IN_CAPSULE_BYTES = 8192;

    public static final LeField TYPE = LeField.bytes(0, 1);
    public static final LeField FLAGS = LeField.bytes(1, 1);
    public static final LeField HAS_HEADER_DIGEST = FLAGS.bit(0);
    public static final LeField HAS_DATA_DIGEST = FLAGS.bit(1);
    public static final LeField IS_LAST = FLAGS.bit(2);
    /** The command has succeeded, and no response capsule follows. */
    public static final LeField IS_SUCCESS = FLAGS.bit(3);

    public static final LeField HEADER_LENGTH = LeField.bytes(2, 1);
    public static final LeField DATA_START = LeField.bytes(3, 1);
    public static final LeField LENGTH = LeField.bytes(4, 4);

    public enum Type {
        INITIALIZE(0, MAX_HEADER_SIZE),
        INITIALIZED(1, MAX_HEADER_SIZE),
        HOST_TERMINATES(2, 24),
        CONTROLLER_TERMINATES(3, 24),
        COMMAND(4, COMMON_SIZE + Sqe.SIZE),
        RESPONSE(5, COMMON_SIZE + Cqe.SIZE),
        HOST_DATA(6, 24),
        CONTROLLER_DATA(7, 24),
        READY_TO_TRANSFER(9, 24);

        private static final Type[] ALL = values();

        public final int code;
        public final int headerLength;

        Type(int code, int headerLength) {
            this.code = code;
            this.headerLength = headerLength;
        }

        static @Nullable Type of(int code) {
            for (Type type : ALL) {
                if (type.code == code) {
                    return type;
                }
            }
            return null;
        }

        /** The PDUs that start and end a connection never have digests. */
        boolean takesDigests() {
            return code >= COMMAND.code;
        }
    }

    /** The request that starts a connection, and its response. */
    public interface Initialize {
        LeField VERSION = LeField.bytes(8, 2);
        /** The sender wants data to start at a multiple of this many dwords, less one. */
        LeField ALIGNMENT = LeField.bytes(10, 1);

        LeField HEADER_DIGEST = LeField.bytes(11, 1).bit(0);
        LeField DATA_DIGEST = LeField.bytes(11, 1).bit(1);
        /** In the response: the most data that one PDU from the host may have. */
        LeField MAX_HOST_DATA = LeField.bytes(12, 4);

        int MAX_ALIGNMENT = 31;
    }

    /** The data PDUs of both directions, and the request for data. */
    public interface Data {
        LeField COMMAND_ID = LeField.bytes(8, 2);
        LeField TRANSFER_TAG = LeField.bytes(10, 2);
        LeField OFFSET = LeField.bytes(12, 4);
        LeField LENGTH = LeField.bytes(16, 4);
    }

    public interface Terminate {
        LeField REASON = LeField.bytes(8, 2);

        int INVALID_HEADER_FIELD = 1;
        int SEQUENCE_ERROR = 2;
        int HEADER_DIGEST_ERROR = 3;
        int DATA_OUT_OF_RANGE = 4;
        int DATA_LIMIT_EXCEEDED = 5;
        int UNSUPPORTED_PARAMETER = 6;
    }

    /**
     * What the first exchange on a connection settles.
     *
     * @param alignment the multiple of bytes at which the peer wants the data of a PDU to start
     */
    public record Framing(boolean headerDigest, boolean dataDigest, int alignment) {
        public static final Framing PLAIN = new Framing(false, false, Integer.BYTES);

        /** Reads the peer's request or response. */
        public static Framing parse(ByteBuffer header) throws MalformedException {
            if (Initialize.VERSION.isSet(header) || Initialize.ALIGNMENT.get(header) > Initialize.MAX_ALIGNMENT) {
                throw new MalformedException("it asks for an unknown version of NVMe/TCP, or an invalid alignment");
            }
            return new Framing(
                    Initialize.HEADER_DIGEST.isSet(header),
                    Initialize.DATA_DIGEST.isSet(header),
                    (Initialize.ALIGNMENT.getInt(header) + 1) * Integer.BYTES);
        }
    }

    private TcpPdu() {}
}
