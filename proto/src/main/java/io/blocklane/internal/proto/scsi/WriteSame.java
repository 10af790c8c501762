package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The CDB flags of WRITE SAME (SBC-3). */
public interface WriteSame {
    Field ANCHOR = Field.bit(1, 4);
    Field UNMAP = Field.bit(1, 3);
    Field OBSOLETE_BLOCK_DATA = Field.bits(1, 2, 1);
    Field NO_DATA_OUT = Field.bit(1, 0);
}
