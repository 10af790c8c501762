package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The flags of VERIFY and of WRITE AND VERIFY. */
public interface Verify {
    Field BYTE_CHECK = Field.bits(1, 2, 1);
    int MEDIUM_ONLY = 0;
    int COMPARE = 1;
    /** One block is sent, and compared with every block of the range. */
    int COMPARE_WITH_PATTERN = 3;

    /** Of COMPARE AND WRITE. */
    Field COMPARED_BLOCKS = Field.bytes(13, 1);
}
