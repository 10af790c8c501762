package io.blocklane.internal.proto.nvme;

/** The admin commands (Base, 5). {@link Identify} and {@link LogPage} have the structures that they return. */
public interface Admin {
    int GET_LOG_PAGE = 0x02;
    int IDENTIFY = 0x06;
    int ABORT = 0x08;
    int SET_FEATURES = 0x09;
    int GET_FEATURES = 0x0A;
    int EVENT_REQUEST = 0x0C;
    int KEEP_ALIVE = 0x18;
    /**
     * Blocklane's own command, which ends other controllers and completes when their commands can no longer change the
     * namespace. NVMe has no standard way to do that, other than to wait for their keep-alive timers.
     */
    int FENCE = 0xC0;

    interface Fence {
        /** If clear, only the controllers with the sender's NQN and host identifier are ended. */
        LeField ALL_HOSTS = Sqe.DWORD_10.bit(0);
    }

    interface Abort {
        LeField QUEUE_ID = Sqe.DWORD_10.bits(15, 0);
        LeField COMMAND_ID = Sqe.DWORD_10.bits(31, 16);
        LeField RESULT_NOT_ABORTED = Cqe.RESULT.bit(0);
    }

    /** The result of an Asynchronous Event Request. */
    interface Event {
        LeField TYPE = Cqe.RESULT.bits(2, 0);
        LeField INFORMATION = Cqe.RESULT.bits(15, 8);
        LeField LOG_PAGE = Cqe.RESULT.bits(23, 16);

        int NOTICE = 2;
        int COMMAND_SET_SPECIFIC = 6;
    }

    interface Feature {
        LeField ID = Sqe.DWORD_10.bits(7, 0);
        LeField SELECT = Sqe.DWORD_10.bits(10, 8);
        LeField SAVE = Sqe.DWORD_10.bit(31);
        LeField VALUE = Sqe.DWORD_11;

        int SELECT_CURRENT = 0;
        int SELECT_CAPABILITIES = 3;
        LeField RESULT_PER_NAMESPACE = Cqe.RESULT.bit(1);
        LeField RESULT_CHANGEABLE = Cqe.RESULT.bit(2);

        int ARBITRATION = 0x01;
        int POWER_MANAGEMENT = 0x02;
        int TEMPERATURE_THRESHOLD = 0x04;
        int ERROR_RECOVERY = 0x05;
        int WRITE_CACHE = 0x06;
        int NUMBER_OF_QUEUES = 0x07;
        int WRITE_ATOMICITY = 0x0A;
        int EVENT_CONFIGURATION = 0x0B;
        int KEEP_ALIVE_TIMER = 0x0F;
        int HOST_BEHAVIOR = 0x16;
        int HOST_IDENTIFIER = 0x81;
        int RESERVATION_NOTICE_MASK = 0x82;
        int RESERVATION_PERSISTENCE = 0x83;

        /** The value of the features that are only on or off. For the host identifier, it selects 128 bits. */
        LeField ENABLED = VALUE.bit(0);

        // Both numbers of queues count from zero.
        LeField SUBMISSION_QUEUES = VALUE.bits(15, 0);
        LeField COMPLETION_QUEUES = VALUE.bits(31, 16);

        int HOST_BEHAVIOR_SIZE = 512;
    }
}
