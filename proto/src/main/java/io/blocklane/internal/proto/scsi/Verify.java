package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The CDB fields of VERIFY, WRITE AND VERIFY, and COMPARE AND WRITE (SBC-3). */
public interface Verify {
    Field BYTE_CHECK = Field.bits(1, 2, 1);
    int MEDIUM_ONLY = 0;
    int COMPARE = 1;
    /** One block is sent, and compared with every block of the range. */
    int COMPARE_WITH_PATTERN = 3;

    /** The number of logical blocks in the CDB of COMPARE AND WRITE. */
    Field COMPARED_BLOCKS = Field.bytes(13, 1);
}
