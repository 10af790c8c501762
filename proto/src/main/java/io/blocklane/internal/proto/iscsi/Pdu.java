package io.blocklane.internal.proto.iscsi;

import io.blocklane.internal.proto.Field;
import io.blocklane.internal.proto.scsi.Cdb;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The Basic Header Segment of an iSCSI PDU (RFC 7143). An instance owns its 48 bytes, and can be reused from one PDU to
 * the next.
 */
public final class Pdu {
    public static final int SIZE = 48;
    public static final int DIGEST_SIZE = 4;
    /** The tag that stands for no task, or no transfer. */
    public static final int NO_TAG = -1;

    public static final int NOP_OUT = 0x00;
    public static final int SCSI_COMMAND = 0x01;
    public static final int TASK_MANAGEMENT = 0x02;
    public static final int LOGIN = 0x03;
    public static final int TEXT = 0x04;
    public static final int DATA_OUT = 0x05;
    public static final int LOGOUT = 0x06;
    public static final int SNACK = 0x10;
    public static final int NOP_IN = 0x20;
    public static final int SCSI_RESPONSE = 0x21;
    public static final int TASK_MANAGEMENT_RESPONSE = 0x22;
    public static final int LOGIN_RESPONSE = 0x23;
    public static final int TEXT_RESPONSE = 0x24;
    public static final int DATA_IN = 0x25;
    public static final int LOGOUT_RESPONSE = 0x26;
    public static final int READY_TO_TRANSFER = 0x31;
    public static final int ASYNC_MESSAGE = 0x32;
    public static final int REJECT = 0x3F;

    public static final Field IMMEDIATE = Field.bit(0, 6);
    /** The final (F) bit. In a login PDU, the same bit is the transit (T) bit. */
    public static final Field FINAL = Field.bit(1, 7);

    public static final Field CONTINUE = Field.bit(1, 6);
    public static final Field READ = Field.bit(1, 6);
    public static final Field WRITE = Field.bit(1, 5);
    public static final Field ATTRIBUTE = Field.bits(1, 2, 0);
    public static final int SIMPLE = 1;
    public static final int ORDERED = 2;
    public static final Field HAS_STATUS = Field.bit(1, 0);
    /** The function of a task management request, or the reason code of a logout request. */
    public static final Field FUNCTION = Field.bits(1, 6, 0);
    /** The response code, or the reason in a Reject PDU. */
    public static final Field RESPONSE = Field.bytes(2, 1);

    public static final Field STATUS = Field.bytes(3, 1);
    public static final Field ASYNC_EVENT = Field.bytes(36, 1);

    private static final Field OPCODE = Field.bits(0, 5, 0);
    private static final Field OVERFLOW = Field.bit(1, 2);
    private static final Field UNDERFLOW = Field.bit(1, 1);
    private static final Field EXTRA_HEADER_WORDS = Field.bytes(4, 1);
    private static final Field DATA_LENGTH = Field.bytes(5, 3);
    private static final int LUN = 8;
    private static final int CDB = 32;

    /** The 32-bit fields. Fields that share an offset belong to different types of PDU. */
    public enum Word {
        TASK_TAG(16),
        TRANSFER_TAG(20),
        EXPECTED_LENGTH(20),
        REFERENCED_TAG(20),
        CMD_SN(24),
        STAT_SN(24),
        EXP_STAT_SN(28),
        EXP_CMD_SN(28),
        MAX_CMD_SN(32),
        DATA_SN(36),
        BUFFER_OFFSET(40),
        DESIRED_LENGTH(44),
        RESIDUAL(44);

        private final int offset;

        Word(int offset) {
            this.offset = offset;
        }
    }

    private final ByteBuffer bytes = ByteBuffer.allocate(SIZE);

    /** A new header with the final bit set. */
    public static Pdu of(int opcode, int taskTag) {
        return new Pdu().reset(opcode, taskTag);
    }

    public static int padding(int dataLength) {
        return -dataLength & (Integer.BYTES - 1);
    }

    public Pdu reset(int opcode, int taskTag) {
        Arrays.fill(bytes.array(), (byte) 0);
        return with(OPCODE, opcode).with(FINAL, true).with(Word.TASK_TAG, taskTag);
    }

    public Pdu copy() {
        Pdu copy = new Pdu();
        copy.bytes.put(0, bytes.array());
        return copy;
    }

    /** The header's backing array, not a copy. */
    public byte[] bytes() {
        return bytes.array();
    }

    public int opcode() {
        return OPCODE.getInt(bytes);
    }

    public int taskTag() {
        return get(Word.TASK_TAG);
    }

    public int extraHeaderLength() {
        return EXTRA_HEADER_WORDS.getInt(bytes) * Integer.BYTES;
    }

    public int dataLength() {
        return DATA_LENGTH.getInt(bytes);
    }

    public Pdu withDataLength(int length) {
        return with(DATA_LENGTH, length);
    }

    public long lun() {
        return bytes.getLong(LUN);
    }

    public Pdu withLun(long lun) {
        bytes.putLong(LUN, lun);
        return this;
    }

    public void copyCdbTo(Cdb cdb) {
        cdb.copyFrom(bytes, CDB);
    }

    public Pdu withCdb(Cdb cdb) {
        cdb.copyTo(bytes, CDB);
        return this;
    }

    /** The residual count: positive for an underflow, and negative for an overflow. */
    public long residual() {
        long count = Integer.toUnsignedLong(get(Word.RESIDUAL));
        return isSet(UNDERFLOW) ? count : isSet(OVERFLOW) ? -count : 0;
    }

    public Pdu withResidual(long residual) {
        return with(UNDERFLOW, residual > 0).with(OVERFLOW, residual < 0).with(Word.RESIDUAL, (int) Math.abs(residual));
    }

    /** Whether this PDU from a target uses up a status sequence number. */
    public boolean carriesStatus() {
        return switch (opcode()) {
            case DATA_IN -> isSet(HAS_STATUS);
            case NOP_IN -> taskTag() != NO_TAG;
            case READY_TO_TRANSFER -> false;
            default -> true;
        };
    }

    public int get(Word word) {
        return bytes.getInt(word.offset);
    }

    public Pdu with(Word word, int value) {
        bytes.putInt(word.offset, value);
        return this;
    }

    public long get(Field field) {
        return field.get(bytes);
    }

    public int getInt(Field field) {
        return field.getInt(bytes);
    }

    public boolean isSet(Field field) {
        return field.isSet(bytes);
    }

    public Pdu with(Field field, long value) {
        field.put(bytes, value);
        return this;
    }

    public Pdu with(Field field, boolean value) {
        field.put(bytes, value);
        return this;
    }
}
