package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The parameter data of READ CAPACITY (10) and READ CAPACITY (16) (SBC-3). */
public interface Capacity {
    interface Ten {
        int SIZE = 8;
        Field LAST_LBA = Field.bytes(0, 4);
        Field BLOCK_SIZE = Field.bytes(4, 4);
    }

    interface Sixteen {
        int SIZE = 32;
        Field LAST_LBA = Field.bytes(0, 8);
        Field BLOCK_SIZE = Field.bytes(8, 4);
        Field PHYSICAL_BLOCK_EXPONENT = Field.bits(13, 3, 0);
        Field THIN = Field.bit(14, 7);
        Field READS_ZEROS = Field.bit(14, 6);
    }
}
