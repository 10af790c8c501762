package io.blocklane.internal.proto.scsi;

/** The eight-byte LUN field (SAM-5), for single-level LUNs with peripheral device or flat space addressing. */
public final class Lun {
    public static final int INVALID = -1;
    public static final int MAX = 0x3FFF;

    private static final int FIRST_LEVEL_SHIFT = 48;
    private static final int FLAT_SPACE = 0x4000;
    private static final int MAX_PERIPHERAL = 0xFF;

    private Lun() {}

    public static long encode(int lun) {
        return (long) (lun > MAX_PERIPHERAL ? FLAT_SPACE | lun : lun) << FIRST_LEVEL_SHIFT;
    }

    public static int decode(long field) {
        int level = (int) (field >>> FIRST_LEVEL_SHIFT);
        boolean single = field == (long) level << FIRST_LEVEL_SHIFT;
        return single && level <= (FLAT_SPACE | MAX) ? level & MAX : INVALID;
    }
}
