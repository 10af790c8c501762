package io.blocklane.internal.proto.scsi;

import io.blocklane.internal.proto.Field;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** A command descriptor block (SPC-4). It owns a copy of its bytes, so it outlives the message that carried it. */
public final class Cdb {
    public static final int MAX_LENGTH = 16;

    public static final Field OPCODE = Field.bytes(0, 1);
    public static final Field SERVICE_ACTION = Field.bits(1, 4, 0);
    public static final Field PROTECT = Field.bits(1, 7, 5);
    public static final Field DPO = Field.bit(1, 4);
    public static final Field FUA = Field.bit(1, 3);

    private final ByteBuffer bytes = ByteBuffer.allocate(MAX_LENGTH);

    public static Cdb of(int opcode) {
        return new Cdb().with(OPCODE, opcode);
    }

    public void copyFrom(ByteBuffer message, int at) {
        bytes.putLong(0, message.getLong(at)).putLong(Long.BYTES, message.getLong(at + Long.BYTES));
    }

    public void copyTo(ByteBuffer message, int at) {
        message.putLong(at, bytes.getLong(0)).putLong(at + Long.BYTES, bytes.getLong(Long.BYTES));
    }

    public int opcode() {
        return OPCODE.getInt(bytes);
    }

    public CdbForm form() {
        return CdbForm.of(opcode());
    }

    /** The logical block address. The result is negative if the address does not fit in 63 bits. */
    public long lba() {
        return form().lba().get(bytes);
    }

    /** See {@link CdbForm#count}. */
    public long count() {
        return form().count().get(bytes);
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

    public Cdb with(Field field, long value) {
        field.put(bytes, value);
        return this;
    }

    public Cdb withLba(long lba) {
        return with(form().lba(), lba);
    }

    public Cdb withCount(long count) {
        return with(form().count(), count);
    }

    /** In hex, as {@code sg_raw} takes it. */
    @Override
    public String toString() {
        return HexFormat.ofDelimiter(" ").formatHex(bytes.array());
    }
}
