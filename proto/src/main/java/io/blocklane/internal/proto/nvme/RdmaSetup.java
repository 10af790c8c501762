package io.blocklane.internal.proto.nvme;

import io.blocklane.internal.proto.MalformedException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.stream.Stream;

/** The private data with which an NVMe/RDMA connection is requested, accepted or rejected (RDMA, 3.1). */
public final class RdmaSetup {
    private static final int SIZE = 32;
    private static final LeField FORMAT = LeField.bytes(0, 2);
    private static final LeField QUEUE_ID = LeField.bytes(2, 2);
    private static final LeField HOST_RECEIVE_SIZE = LeField.bytes(4, 2);
    /** The number of the submission queue's entries, less one. */
    private static final LeField HOST_SEND_SIZE = LeField.bytes(6, 2);

    private static final LeField CONTROLLER_ID = LeField.bytes(8, 2);
    private static final LeField CONTROLLER_RECEIVE_SIZE = LeField.bytes(2, 2);
    private static final int REJECTION_SIZE = 4;
    private static final LeField REJECTION_STATUS = LeField.bytes(2, 2);

    public enum Rejection {
        INVALID_LENGTH(1),
        INVALID_FORMAT(2),
        INVALID_SEND_QUEUE_SIZE(4),
        NO_RESOURCES(6);

        private final int status;

        Rejection(int status) {
            this.status = status;
        }

        public byte[] encode() {
            ByteBuffer data = ByteBuffer.allocate(REJECTION_SIZE);
            REJECTION_STATUS.put(data, status);
            return data.array();
        }

        public static Optional<Rejection> parse(byte[] privateData) {
            return Stream.of(values())
                    .filter(reason -> privateData.length >= REJECTION_SIZE
                            && reason.status == REJECTION_STATUS.get(ByteBuffer.wrap(privateData)))
                    .findAny();
        }
    }

    public record Request(int format, int queueId, int entries, int controllerId) {
        public static Request parse(byte[] privateData) throws MalformedException {
            if (privateData.length < SIZE) {
                throw new MalformedException("its connection request has only " + privateData.length + " bytes");
            }
            ByteBuffer data = ByteBuffer.wrap(privateData);
            return new Request(
                    FORMAT.getInt(data),
                    QUEUE_ID.getInt(data),
                    HOST_SEND_SIZE.getInt(data) + 1,
                    CONTROLLER_ID.getInt(data));
        }

        public byte[] encode() {
            ByteBuffer data = ByteBuffer.allocate(SIZE);
            FORMAT.put(data, format);
            QUEUE_ID.put(data, queueId);
            HOST_RECEIVE_SIZE.put(data, entries);
            HOST_SEND_SIZE.put(data, entries - 1);
            CONTROLLER_ID.put(data, controllerId);
            return data.array();
        }
    }

    private RdmaSetup() {}

    public static byte[] acceptance(int entries) {
        ByteBuffer data = ByteBuffer.allocate(SIZE);
        CONTROLLER_RECEIVE_SIZE.put(data, entries);
        return data.array();
    }
}
