package io.blocklane.internal.proto.nvme;

/** The fabrics commands (Base, 6), and the controller properties that they reach (Base, 3.1.3). */
public interface Fabrics {
    int OPCODE = 0x7F;

    int PROPERTY_SET = 0;
    int CONNECT = 1;
    int PROPERTY_GET = 4;
    int AUTHENTICATION_SEND = 5;
    int AUTHENTICATION_RECEIVE = 6;

    interface Connect {
        LeField RECORD_FORMAT = LeField.bytes(40, 2);
        LeField QUEUE_ID = LeField.bytes(42, 2);
        /** The number of the queue's entries, less one. */
        LeField QUEUE_SIZE = LeField.bytes(44, 2);

        LeField NO_FLOW_CONTROL = LeField.bytes(46, 1).bit(2);
        LeField KEEP_ALIVE_MILLIS = LeField.bytes(48, 4);

        int DATA_SIZE = 1024;
        BytesField HOST_ID = new BytesField(0, 16);
        LeField CONTROLLER_ID = LeField.bytes(16, 2);
        BytesField SUBSYSTEM_NQN = new BytesField(256, 256);
        BytesField HOST_NQN = new BytesField(512, 256);

        int ADMIN_QUEUE = 0;
        int ANY_CONTROLLER = 0xFFFF;

        LeField RESULT_CONTROLLER_ID = Cqe.RESULT.bits(15, 0);
        LeField RESULT_MUST_AUTHENTICATE = Cqe.RESULT.bit(17);
        LeField RESULT_NEEDS_TLS = Cqe.RESULT.bit(18);
        /** After {@link Status#INVALID_CONNECT_PARAMETERS}, the result says where the invalid field is. */
        LeField RESULT_INVALID_OFFSET = Cqe.RESULT.bits(15, 0);

        LeField RESULT_INVALID_IN_DATA = Cqe.RESULT.bit(16);
    }

    interface Property {
        LeField IS_64_BITS = LeField.bytes(40, 1).bits(2, 0);
        LeField OFFSET = LeField.bytes(44, 4);
        LeField VALUE = LeField.bytes(48, 8);

        int CAPABILITIES = 0x00;
        int VERSION = 0x08;
        int CONFIGURATION = 0x14;
        int STATUS = 0x1C;
    }

    interface Capabilities {
        /** The most entries that a queue may have, less one. */
        LeField MAX_QUEUE_SIZE = Property.VALUE.bits(15, 0);

        LeField CONTIGUOUS_QUEUES = Property.VALUE.bit(16);
        LeField READY_HALF_SECONDS = Property.VALUE.bits(31, 24);
        LeField NVM_COMMAND_SET = Property.VALUE.bit(37);
        /** The smallest page is 4 KiB shifted left by this. */
        LeField MIN_PAGE_SHIFT = Property.VALUE.bits(51, 48);
    }

    interface Configuration {
        LeField ENABLE = Property.VALUE.bit(0);
        LeField SHUT_DOWN = Property.VALUE.bits(15, 14);
        LeField SQE_SIZE_SHIFT = Property.VALUE.bits(19, 16);
        LeField CQE_SIZE_SHIFT = Property.VALUE.bits(23, 20);
    }

    interface ControllerStatus {
        LeField READY = Property.VALUE.bit(0);
        LeField SHUTDOWN = Property.VALUE.bits(3, 2);

        int SHUTDOWN_COMPLETE = 2;
    }

    interface Authentication {
        /** The security protocol, and its two specific bytes. */
        LeField PROTOCOL = LeField.bytes(41, 3);

        LeField LENGTH = LeField.bytes(44, 4);

        int IN_BAND = 0xE9_01_01;
    }
}
