package io.blocklane.internal.proto.srp;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.scsi.SenseData;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A view of an SRP_RSP information unit, which answers a command or a task management request. */
public final class SrpResponse extends SrpIu {
    public static final int SIZE = 36;

    public static final int FUNCTION_COMPLETE = 0;
    public static final int FUNCTION_NOT_SUPPORTED = 4;
    public static final int FUNCTION_FAILED = 5;

    private static final int FLAGS = 18;
    private static final int STATUS = 19;
    private static final int OUT_RESIDUAL = 20;
    private static final int IN_RESIDUAL = 24;
    private static final int SENSE_LENGTH = 28;
    private static final int RESULT_LENGTH = 32;

    private static final int HAS_RESULT = 0x01;
    private static final int HAS_SENSE = 0x02;
    private static final int OUT_OVERFLOW = 0x04;
    private static final int OUT_UNDERFLOW = 0x08;
    private static final int IN_OVERFLOW = 0x10;
    private static final int IN_UNDERFLOW = 0x20;

    public SrpResponse(ByteBuffer bytes) {
        super(bytes);
    }

    /**
     * Fills in a command's outcome after {@link #begin}, and returns the unit's length.
     *
     * @param residual positive if the initiator offered more than was moved, negative if less than the command asked
     */
    public int putOutcome(int status, @Nullable ByteBuffer sense, boolean out, long residual) {
        int flags = 0;
        if (residual != 0) {
            flags = out ? (residual > 0 ? OUT_UNDERFLOW : OUT_OVERFLOW) : (residual > 0 ? IN_UNDERFLOW : IN_OVERFLOW);
            bytes.putInt(at + (out ? OUT_RESIDUAL : IN_RESIDUAL), (int) Math.abs(residual));
        }
        bytes.put(at + FLAGS, (byte) (sense == null ? flags : flags | HAS_SENSE))
                .put(at + STATUS, (byte) status);
        if (sense == null) {
            return SIZE;
        }
        bytes.putInt(at + SENSE_LENGTH, sense.limit()).put(at + SIZE, sense, 0, sense.limit());
        return SIZE + sense.limit();
    }

    /** Fills in a task management result after {@link #begin}, and returns the unit's length. */
    public int putResult(int code) {
        bytes.put(at + FLAGS, (byte) HAS_RESULT)
                .putInt(at + RESULT_LENGTH, Integer.BYTES)
                .putInt(at + SIZE, code);
        return SIZE + Integer.BYTES;
    }

    public void validate(int iuLength) throws MalformedException {
        if (iuLength < SIZE
                || SIZE + resultLength() + senseLength() > iuLength
                || (hasResult() && resultLength() < Integer.BYTES)) {
            throw new MalformedException("a response is shorter than it claims");
        }
    }

    public int status() {
        return Byte.toUnsignedInt(bytes.get(at + STATUS));
    }

    public boolean hasResult() {
        return has(HAS_RESULT);
    }

    public int result() {
        return bytes.getInt(at + SIZE) & 0xFF;
    }

    /** The residual count, with its sign as in {@link #putOutcome}. */
    public long residual() {
        long count = Integer.toUnsignedLong(
                bytes.getInt(at + (has(OUT_OVERFLOW | OUT_UNDERFLOW) ? OUT_RESIDUAL : IN_RESIDUAL)));
        return has(OUT_UNDERFLOW | IN_UNDERFLOW) ? count : has(OUT_OVERFLOW | IN_OVERFLOW) ? -count : 0;
    }

    public @Nullable SenseData sense() {
        return senseLength() == 0
                ? null
                : SenseData.parse(bytes.slice(at + SIZE + (int) resultLength(), (int) senseLength()));
    }

    private long resultLength() {
        return hasResult() ? Integer.toUnsignedLong(bytes.getInt(at + RESULT_LENGTH)) : 0;
    }

    private long senseLength() {
        return has(HAS_SENSE) ? Integer.toUnsignedLong(bytes.getInt(at + SENSE_LENGTH)) : 0;
    }

    private boolean has(int flags) {
        return (bytes.get(at + FLAGS) & flags) != 0;
    }
}
