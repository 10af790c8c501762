package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The layouts of the small commands that report on or control a logical unit or a target (SPC-4 and SBC-3). */
public interface Reports {
    interface RequestSense {
        Field DESCRIPTOR_FORMAT = Field.bit(1, 0);
    }

    interface StartStop {
        Field POWER_CONDITION = Field.bits(4, 7, 4);
        Field NO_FLUSH = Field.bit(4, 2);
        Field LOAD_EJECT = Field.bit(4, 1);
        Field START = Field.bit(4, 0);
    }

    /** READ DEFECT DATA: the bits that select the defect lists and their format, in the CDB and in the reply. */
    interface Defects {
        Field REQUEST_10 = Field.bits(2, 4, 0);
        Field REQUEST_12 = Field.bits(1, 4, 0);
        Field GRANTED = Field.bits(1, 4, 0);
        int HEADER_SIZE_10 = 4;
        int HEADER_SIZE_12 = 8;
    }

    interface Luns {
        Field SELECT = Field.bytes(2, 1);
        // The values of the SELECT REPORT field of REPORT LUNS (SPC-4).
        int ORDINARY = 0x00;
        int WELL_KNOWN_ONLY = 0x01;
        int ALL = 0x02;
        int ADMINISTRATIVE_ONLY = 0x10;
        int ALL_BUT_SUBSIDIARY = 0x11;
        int OWN_CONGLOMERATE = 0x12;

        int HEADER_SIZE = 8;
        Field LIST_LENGTH = Field.bytes(0, 4);
    }

    interface OperationCodes {
        Field WITH_TIMEOUTS = Field.bit(2, 7);
        Field OPTIONS = Field.bits(2, 2, 0);
        Field OPCODE = Field.bytes(3, 1);
        Field SERVICE_ACTION = Field.bytes(4, 2);
        int ALL = 0;
        int BY_OPCODE = 1;
        int BY_SERVICE_ACTION = 2;
        int BY_EITHER = 3;

        Field LIST_LENGTH = Field.bytes(0, 4);

        interface Entry {
            int SIZE = 8;
            Field OPCODE = Field.bytes(0, 1);
            Field SERVICE_ACTION = Field.bytes(2, 2);
            Field HAS_TIMEOUTS = Field.bit(5, 1);
            Field HAS_SERVICE_ACTION = Field.bit(5, 0);
            Field CDB_LENGTH = Field.bytes(6, 2);
        }

        interface One {
            int HEADER_SIZE = 4;
            Field HAS_TIMEOUTS = Field.bit(1, 7);
            Field SUPPORT = Field.bits(1, 2, 0);
            Field CDB_LENGTH = Field.bytes(2, 2);
            int UNSUPPORTED = 1;
            int SUPPORTED = 3;
        }

        interface Timeouts {
            int SIZE = 12;
            Field LENGTH = Field.bytes(0, 2);
        }
    }

    interface TaskManagement {
        int SIZE = 4;
        Field ABORT_TASK = Field.bit(0, 7);
        Field ABORT_TASK_SET = Field.bit(0, 6);
        Field CLEAR_TASK_SET = Field.bit(0, 4);
        Field LOGICAL_UNIT_RESET = Field.bit(0, 3);
    }
}
