package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** INQUIRY: its CDB, the standard data, and the pages of vital product data (SPC-4 and SBC-3). */
public interface Inquiry {
    Field EVPD = Field.bit(1, 0);
    Field PAGE_CODE = Field.bytes(2, 1);
    Field ALLOCATION_LENGTH = Field.bytes(3, 2);

    /** The first byte of every reply: the peripheral qualifier and the device type. */
    Field PERIPHERAL = Field.bytes(0, 1);

    int DISK = 0x00;
    int NO_DEVICE = 0x7F;

    interface Standard {
        int SIZE = 74;
        Field VERSION = Field.bytes(2, 1);
        Field HIERARCHICAL_LUNS = Field.bit(3, 4);
        Field RESPONSE_FORMAT = Field.bits(3, 3, 0);
        Field ADDITIONAL_LENGTH = Field.bytes(4, 1);
        Field IMPLICIT_ALUA = Field.bit(5, 4);
        Field THIRD_PARTY_COPY = Field.bit(5, 3);
        Field MULTIPLE_PORTS = Field.bit(6, 4);
        Field COMMAND_QUEUEING = Field.bit(7, 1);
        int VENDOR = 8;
        int PRODUCT = 16;
        int REVISION = 32;
        int VERSION_DESCRIPTORS = 58;

        int VERSION_SPC_4 = 6;
        int CURRENT_RESPONSE_FORMAT = 2;
        char SAM_5 = 0x00A0;
        char SPC_4 = 0x0460;
        char SBC_3 = 0x04C0;
    }

    interface Page {
        Field CODE = Field.bytes(1, 1);
        Field LENGTH = Field.bytes(2, 2);
        int HEADER_SIZE = 4;

        int SUPPORTED_PAGES = 0x00;
        int SERIAL_NUMBER = 0x80;
        int IDENTIFICATION = 0x83;
        int BLOCK_LIMITS = 0xB0;
        int CHARACTERISTICS = 0xB1;
        int PROVISIONING = 0xB2;
    }

    interface Designator {
        Field CODE_SET = Field.bits(0, 3, 0);
        Field ASSOCIATION = Field.bits(1, 5, 4);
        Field TYPE = Field.bits(1, 3, 0);
        Field LENGTH = Field.bytes(3, 1);
        int HEADER_SIZE = 4;

        int BINARY = 1;
        int ASCII = 2;
        int LOGICAL_UNIT = 0;
        int TARGET_PORT = 1;
        int T10_VENDOR = 1;
        int NAA = 3;
        int RELATIVE_PORT = 4;
        int PORT_GROUP = 5;
    }

    interface BlockLimits {
        int SIZE = 64;
        Field WRITE_SAME_NON_ZERO = Field.bit(4, 0);
        Field MAX_COMPARE_AND_WRITE = Field.bytes(5, 1);
        Field TRANSFER_GRANULARITY = Field.bytes(6, 2);
        Field MAX_TRANSFER = Field.bytes(8, 4);
        Field OPTIMAL_TRANSFER = Field.bytes(12, 4);
        Field MAX_UNMAP_BLOCKS = Field.bytes(20, 4);
        Field MAX_UNMAP_DESCRIPTORS = Field.bytes(24, 4);
        Field UNMAP_GRANULARITY = Field.bytes(28, 4);
        Field UNMAP_ALIGNMENT_VALID = Field.bit(32, 7);
        Field MAX_WRITE_SAME = Field.bytes(36, 8);
    }

    interface Characteristics {
        int SIZE = 64;
        Field ROTATION_RATE = Field.bytes(4, 2);
        int NOT_ROTATING = 1;
    }

    interface Provisioning {
        int SIZE = 8;
        Field UNMAP = Field.bit(5, 7);
        Field WRITE_SAME_16 = Field.bit(5, 6);
        Field WRITE_SAME_10 = Field.bit(5, 5);
        Field READS_ZEROS = Field.bit(5, 2);
        Field TYPE = Field.bits(6, 2, 0);
        int THIN = 2;
    }
}
