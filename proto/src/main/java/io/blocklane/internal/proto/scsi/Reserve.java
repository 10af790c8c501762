package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** RESERVE and RELEASE (SPC-2), and PERSISTENT RESERVE IN and OUT (SPC-4). */
public interface Reserve {
    /** The third-party bit in the CDBs of RESERVE (10) and RELEASE (10). */
    Field THIRD_PARTY = Field.bit(1, 4);

    interface In {
        int READ_KEYS = 0;
        int READ_RESERVATION = 1;
        int READ_FULL_STATUS = 3;

        int HEADER_SIZE = 8;
        Field GENERATION = Field.bytes(0, 4);
        Field ADDITIONAL_LENGTH = Field.bytes(4, 4);
    }

    interface Held {
        int SIZE = 16;
        Field KEY = Field.bytes(0, 8);
        Field TYPE = Field.bits(13, 3, 0);
    }

    interface Capabilities {
        int SIZE = 8;
        Field LENGTH = Field.bytes(0, 2);
        Field COMPATIBLE_HANDLING = Field.bit(2, 4);
        Field ALL_TARGET_PORTS = Field.bit(2, 2);
        Field CAN_PERSIST = Field.bit(2, 0);
        Field TYPES_VALID = Field.bit(3, 7);
        Field PERSISTS = Field.bit(3, 0);
        Field TYPES = Field.bytes(4, 2);
        int ALL_SIX_TYPES = 0xEA01;
    }

    interface FullStatus {
        int SIZE = 24;
        Field KEY = Field.bytes(0, 8);
        Field HOLDER = Field.bit(12, 0);
        Field TYPE = Field.bits(13, 3, 0);
        Field RELATIVE_PORT = Field.bytes(18, 2);
        Field TRANSPORT_ID_LENGTH = Field.bytes(20, 4);
    }

    interface Out {
        int REGISTER = 0;
        int RESERVE = 1;
        int RELEASE = 2;
        int CLEAR = 3;
        int PREEMPT = 4;
        int PREEMPT_AND_ABORT = 5;
        int REGISTER_AND_IGNORE = 6;
        int REGISTER_AND_MOVE = 7;

        Field SCOPE = Field.bits(2, 7, 4);
        Field TYPE = Field.bits(2, 3, 0);
        Field LIST_LENGTH = Field.bytes(5, 4);

        int LIST_SIZE = 24;
        Field KEY = Field.bytes(0, 8);
        Field ACTION_KEY = Field.bytes(8, 8);
        Field NAMES_INITIATORS = Field.bit(20, 3);
        Field ALL_TARGET_PORTS = Field.bit(20, 2);
        Field PERSIST = Field.bit(20, 0);

        Field MOVE_UNREGISTERS = Field.bit(17, 1);
        Field MOVE_PERSIST = Field.bit(17, 0);
        Field MOVE_RELATIVE_PORT = Field.bytes(18, 2);
    }

    interface TransportId {
        int MIN_SIZE = 24;
        Field NAMES_PORT = Field.bit(0, 6);
        Field PROTOCOL = Field.bits(0, 3, 0);
        int SRP = 4;
        int ISCSI = 5;
        int NO_SPECIFIC_PROTOCOL = 0xF;
        int SRP_PORT = 8;
        Field ISCSI_LENGTH = Field.bytes(2, 2);
    }
}
