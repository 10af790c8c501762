package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The parameter data of GET LBA STATUS (SBC-3). */
public interface LbaStatus {
    int HEADER_SIZE = 8;
    Field DATA_LENGTH = Field.bytes(0, 4);

    int DESCRIPTOR_SIZE = 16;
    Field LBA = Field.bytes(0, 8);
    Field BLOCKS = Field.bytes(8, 4);
    Field STATUS = Field.bits(12, 3, 0);
    int IS_MAPPED = 0;
    int IS_DEALLOCATED = 1;
}
