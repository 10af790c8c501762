package io.blocklane.internal.proto.nvme;

/** The completion queue entry, which answers a command (Base, 3.3.3.2). */
public interface Cqe {
    int SIZE = 16;

    LeField RESULT = LeField.bytes(0, 8);
    LeField QUEUE_HEAD = LeField.bytes(8, 2);
    LeField QUEUE_ID = LeField.bytes(10, 2);
    LeField COMMAND_ID = LeField.bytes(12, 2);
    /** The status code, its type, the retry delay and the Do Not Retry bit. See {@link Status}. */
    LeField STATUS = LeField.bytes(14, 2).bits(15, 1);

    /** The value of {@link #QUEUE_HEAD} on a queue without flow control. */
    int NO_QUEUE_HEAD = 0xFFFF;
}
