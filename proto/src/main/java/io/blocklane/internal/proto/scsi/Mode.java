package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** MODE SENSE, MODE SELECT and the mode pages (SPC-4 and SBC-3). */
public interface Mode {
    Field LONG_DESCRIPTORS = Field.bit(1, 4);
    Field NO_DESCRIPTORS = Field.bit(1, 3);
    Field PAGE_CONTROL = Field.bits(2, 7, 6);
    Field PAGE_CODE = Field.bits(2, 5, 0);
    Field SUBPAGE_CODE = Field.bytes(3, 1);

    /** The SP bit in the CDB of MODE SELECT. */
    Field SAVE_PAGES = Field.bit(1, 0);

    int CURRENT = 0;
    int CHANGEABLE = 1;
    int DEFAULT = 2;
    int SAVED = 3;
    int ALL_PAGES = 0x3F;
    int ALL_SUBPAGES = 0xFF;

    Header HEADER_6 = new Header(4, Field.bytes(0, 1), Field.bit(2, 7), Field.bit(2, 4), Field.bytes(3, 1));
    Header HEADER_10 = new Header(8, Field.bytes(0, 2), Field.bit(3, 7), Field.bit(3, 4), Field.bytes(6, 2));
    Field HAS_LONG_DESCRIPTORS = Field.bit(4, 0);

    BlockDescriptor SHORT_DESCRIPTOR = new BlockDescriptor(8, Field.bytes(0, 4), Field.bytes(5, 3));
    BlockDescriptor LONG_DESCRIPTOR = new BlockDescriptor(16, Field.bytes(0, 8), Field.bytes(12, 4));

    record Header(int size, Field dataLength, Field writeProtected, Field dpoFua, Field descriptorsLength) {}

    record BlockDescriptor(int size, Field blocks, Field blockSize) {}

    interface Page {
        Field CODE = Field.bits(0, 5, 0);
        Field SAVEABLE = Field.bit(0, 7);
        Field LENGTH = Field.bytes(1, 1);
    }

    interface ErrorRecovery {
        int CODE = 0x01;
        int SIZE = 12;
    }

    interface Caching {
        int CODE = 0x08;
        int SIZE = 20;
        Field WRITE_CACHE_ENABLED = Field.bit(2, 2);
    }

    interface Control {
        int CODE = 0x0A;
        int SIZE = 12;
        Field UNRESTRICTED_REORDERING = Field.bit(3, 4);
        Field SOFTWARE_WRITE_PROTECT = Field.bit(4, 3);
        Field TASK_ABORTED_STATUS = Field.bit(5, 6);
        Field BUSY_TIMEOUT = Field.bytes(8, 2);
    }

    interface InformationalExceptions {
        int CODE = 0x1C;
        int SIZE = 12;
        Field DISABLED = Field.bit(2, 3);
    }
}
