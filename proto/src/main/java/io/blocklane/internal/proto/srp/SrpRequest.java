package io.blocklane.internal.proto.srp;

import io.blocklane.internal.proto.scsi.Cdb;
import java.nio.ByteBuffer;

/** A view of an SRP_CMD or SRP_TSK_MGMT information unit. */
public final class SrpRequest extends SrpIu {
    public static final int SIZE = 48;

    public static final int NO_DATA = 0;
    public static final int DIRECT = 1;
    public static final int INDIRECT = 2;
    public static final int IMMEDIATE = 3;

    public static final int ABORT_TASK = 0x01;
    public static final int ABORT_TASK_SET = 0x02;
    public static final int CLEAR_TASK_SET = 0x04;
    public static final int LOGICAL_UNIT_RESET = 0x08;

    private static final int FORMATS = 5;
    private static final int FORMAT_BITS = 4;
    private static final int OUT_COUNT = 6;
    private static final int IN_COUNT = 7;
    private static final int LUN = 20;
    private static final int ATTRIBUTE = 29;
    private static final int ATTRIBUTE_MASK = 0x07;
    private static final int ORDERED = 2;
    private static final int FUNCTION = 30;
    private static final int EXTRA_CDB_LENGTH = 31;
    private static final int EXTRA_CDB_MASK = 0xFC;
    private static final int CDB = 32;
    private static final int MANAGED_TAG = 32;

    public SrpRequest(ByteBuffer bytes) {
        super(bytes);
    }

    public long lun() {
        return bytes.getLong(at + LUN);
    }

    int outFormat() {
        return Byte.toUnsignedInt(bytes.get(at + FORMATS)) >> FORMAT_BITS;
    }

    int inFormat() {
        return bytes.get(at + FORMATS) & ((1 << FORMAT_BITS) - 1);
    }

    /** How many entries of an indirect table came with the command. */
    int listedDescriptors(boolean out) {
        return Byte.toUnsignedInt(bytes.get(at + (out ? OUT_COUNT : IN_COUNT)));
    }

    /** The offset of the data buffer descriptor from the start of the information unit. */
    int descriptorOffset() {
        return SIZE + (bytes.get(at + EXTRA_CDB_LENGTH) & EXTRA_CDB_MASK);
    }

    public boolean isOrdered() {
        return (bytes.get(at + ATTRIBUTE) & ATTRIBUTE_MASK) == ORDERED;
    }

    public void copyCdbTo(Cdb cdb) {
        cdb.copyFrom(bytes, at + CDB);
    }

    public int function() {
        return Byte.toUnsignedInt(bytes.get(at + FUNCTION));
    }

    public long managedTag() {
        return bytes.getLong(at + MANAGED_TAG);
    }

    public void beginCommand(long tag, long lun, Cdb cdb) {
        begin(COMMAND, tag, 0, SIZE);
        bytes.putLong(at + LUN, lun);
        cdb.copyTo(bytes, at + CDB);
    }

    /** Sets the descriptor format and count. The caller writes the descriptor itself at offset {@link #SIZE}. */
    public void setFormat(boolean out, int format, int listedDescriptors) {
        bytes.put(at + FORMATS, (byte) (out ? format << FORMAT_BITS : format))
                .put(at + (out ? OUT_COUNT : IN_COUNT), (byte) listedDescriptors);
    }

    public void beginTaskManagement(long tag, long lun, int function, long managedTag) {
        begin(TASK_MANAGEMENT, tag, 0, SIZE);
        bytes.putLong(at + LUN, lun).put(at + FUNCTION, (byte) function).putLong(at + MANAGED_TAG, managedTag);
    }
}
