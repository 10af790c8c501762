package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/** The CDB and parameter data of REPORT TARGET PORT GROUPS (SPC-4). */
public interface Alua {
    /**
     * The vendor-specific VPD page of a replicated volume. Each entry is {@code GROUP SCHEME ADDRESS PORT} and a NUL.
     */
    int PORTALS_PAGE = 0xC1;

    Field FORMAT = Field.bits(1, 7, 5);
    int EXTENDED = 1;

    Field LENGTH = Field.bytes(0, 4);
    Field REPLY_FORMAT = Field.bits(4, 6, 4);
    Field TRANSITION_SECONDS = Field.bytes(5, 1);
    int EXTENDED_HEADER_SIZE = 8;

    int OPTIMIZED = 0x0;
    int STANDBY = 0x2;
    int UNAVAILABLE = 0x3;
    int TRANSITIONING = 0xF;

    /** A target port group descriptor. It is followed by four bytes for each port of the group. */
    interface Group {
        int SIZE = 8;
        Field STATE = Field.bits(0, 3, 0);
        Field SUPPORTED_STATES = Field.bytes(1, 1);
        Field NUMBER = Field.bytes(2, 2);
        Field PORT_COUNT = Field.bytes(7, 1);
        int ALL_BUT_NON_OPTIMIZED = 0x8D;
    }
}
