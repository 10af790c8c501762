package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** EXTENDED COPY with one-byte list identifiers (LID1), and RECEIVE COPY RESULTS (SPC-4). */
public interface Copy {
    int EXTENDED_COPY_LID1 = 0x00;
    int RECEIVE_STATUS = 0x00;
    int RECEIVE_OPERATING_PARAMETERS = 0x03;
    Field REQUESTED_LIST = Field.bytes(2, 1);

    interface Header {
        int SIZE = 16;
        Field LIST_ID = Field.bytes(0, 1);
        Field LIST_ID_USAGE = Field.bits(1, 4, 3);
        Field DEVICES_LENGTH = Field.bytes(2, 2);
        Field SEGMENTS_LENGTH = Field.bytes(8, 4);
        Field INLINE_LENGTH = Field.bytes(12, 4);
        int NO_LIST_ID = 3;
    }

    /**
     * An identification CSCD descriptor: a copy's source or destination, named by a designator from its Device
     * Identification VPD page.
     */
    interface Device {
        int SIZE = 32;
        Field TYPE = Field.bytes(0, 1);
        int DESIGNATOR = 4;
        int MAX_DESIGNATOR_LENGTH = 20;
        Field BLOCK_SIZE = Field.bytes(29, 3);
        int IDENTIFICATION = 0xE4;
    }

    interface Segment {
        int SIZE = 28;
        Field TYPE = Field.bytes(0, 1);
        Field COUNTS_DESTINATION_BLOCKS = Field.bit(1, 1);
        Field LENGTH = Field.bytes(2, 2);
        Field SOURCE = Field.bytes(4, 2);
        Field DESTINATION = Field.bytes(6, 2);
        Field BLOCKS = Field.bytes(10, 2);
        Field SOURCE_LBA = Field.bytes(12, 8);
        Field DESTINATION_LBA = Field.bytes(20, 8);
        int BLOCK_TO_BLOCK = 0x02;
    }

    interface Status {
        int SIZE = 12;
        Field AVAILABLE = Field.bytes(0, 4);
        Field STATE = Field.bits(4, 6, 0);
        Field SEGMENTS = Field.bytes(5, 2);
        Field BYTES = Field.bytes(8, 4);
        int IN_PROGRESS = 0;
        int SUCCEEDED = 1;
        int FAILED = 2;
    }

    interface Parameters {
        int SIZE = 46;
        Field AVAILABLE = Field.bytes(0, 4);
        Field WITHOUT_LIST_ID = Field.bit(4, 0);
        Field MAX_DEVICES = Field.bytes(8, 2);
        Field MAX_SEGMENTS = Field.bytes(10, 2);
        Field MAX_DESCRIPTOR_BYTES = Field.bytes(12, 4);
        Field MAX_SEGMENT_BYTES = Field.bytes(16, 4);
        Field TOTAL_CONCURRENT = Field.bytes(34, 2);
        Field MAX_CONCURRENT = Field.bytes(36, 1);
        Field GRANULARITY_EXPONENT = Field.bytes(37, 1);
        Field DESCRIPTOR_TYPES_LENGTH = Field.bytes(43, 1);
    }
}
