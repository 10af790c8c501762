package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;

/**
 * The positions of the CDB fields that depend on the CDB's length (SPC-4, the typical CDB formats).
 *
 * @param count the transfer length in blocks or, for most other commands, the length of their data in bytes
 * @param naca the control byte's request for auto contingent allegiance
 */
public record CdbForm(int length, Field lba, Field count, Field naca) {
    private static final CdbForm SIX =
            new CdbForm(6, Field.bytes(1, 3).lowBits(21), Field.bytes(4, 1), Field.bit(5, 2));
    private static final CdbForm TEN = new CdbForm(10, Field.bytes(2, 4), Field.bytes(7, 2), Field.bit(9, 2));
    private static final CdbForm TWELVE = new CdbForm(12, Field.bytes(2, 4), Field.bytes(6, 4), Field.bit(11, 2));
    private static final CdbForm SIXTEEN = new CdbForm(16, Field.bytes(2, 8), Field.bytes(10, 4), Field.bit(15, 2));
    private static final int GROUP_SHIFT = 5;

    public static CdbForm of(int opcode) {
        return switch (opcode >> GROUP_SHIFT) {
            case 0 -> SIX;
            case 1, 2 -> TEN;
            case 5 -> TWELVE;
            default -> SIXTEEN;
        };
    }

    /** Whether the CDB has six bytes. READ(6) and WRITE(6) have no flags, and their count of 0 means 256 blocks. */
    public boolean isShort() {
        return length == SIX.length;
    }
}
