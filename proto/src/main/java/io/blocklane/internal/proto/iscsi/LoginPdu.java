package io.blocklane.internal.proto.iscsi;

import io.blocklane.internal.proto.Field;

/** The fields of the Login Request and Login Response PDUs (RFC 7143). */
public interface LoginPdu {
    Field CURRENT_STAGE = Field.bits(1, 3, 2);
    Field NEXT_STAGE = Field.bits(1, 1, 0);
    Field MIN_VERSION = Field.bytes(3, 1);
    Field ISID = Field.bytes(8, 6);
    Field TSIH = Field.bytes(14, 2);
    Field CONNECTION_ID = Field.bytes(20, 2);
    Field STATUS = Field.bytes(36, 2);

    int SECURITY = 0;
    int OPERATIONAL = 1;
    int FULL_FEATURE = 3;

    /** The longest data segment that a PDU may have during login. */
    int MAX_DATA = 8192;
}
