package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The CDB and parameter list of UNMAP (SBC-3). */
public interface Unmap {
    Field ANCHOR = Field.bit(1, 0);

    int HEADER_SIZE = 8;
    Field DATA_LENGTH = Field.bytes(0, 2);
    Field DESCRIPTORS_LENGTH = Field.bytes(2, 2);

    int DESCRIPTOR_SIZE = 16;
    Field LBA = Field.bytes(0, 8);
    Field BLOCKS = Field.bytes(8, 4);
}
