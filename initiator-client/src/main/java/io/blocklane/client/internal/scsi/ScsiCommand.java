package io.blocklane.client.internal.scsi;

import io.blocklane.client.ScsiException;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.client.internal.rdma.Payload;
import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One SCSI command, and its outcome. */
public final class ScsiCommand extends Payload {

    public final Cdb cdb;

    /** The command that this SCSI command implements, or null for one of the session's own queries. */
    final @Nullable Command origin;

    private long lun;

    private int status;
    private @Nullable SenseData sense;

    public ScsiCommand(Cdb cdb, Direction direction, CommandData data) {
        this(null, cdb, direction, data);
    }

    ScsiCommand(@Nullable Command origin, Cdb cdb, Direction direction, CommandData data) {
        super(direction, data);
        this.origin = origin;
        this.cdb = cdb;
    }

    static ScsiCommand in(Cdb cdb, int replyBytes) {
        return new ScsiCommand(cdb, Direction.IN, CommandData.of(ByteBuffer.allocate(replyBytes)));
    }

    /** Returns the LUN in SAM's eight-byte format. */
    public long lun() {
        return lun;
    }

    void addressTo(int lunNumber) {
        lun = Lun.encode(lunNumber);
    }

    boolean isGood() {
        return status == ScsiStatus.GOOD;
    }

    private boolean mustNotRepeat() {
        return origin != null && origin.operation().repeat() == Operation.Repeat.NEVER;
    }

    private boolean reported(Sense condition) {
        return sense != null && sense.is(condition);
    }

    Outcome.Advice advice() {
        if (isRetryable()) {
            return Outcome.Advice.RETRY;
        }
        if (reported(Sense.TARGET_PORT_IN_STANDBY_STATE)
                || reported(Sense.ASYMMETRIC_ACCESS_STATE_TRANSITION)
                || reported(Sense.TARGET_PORT_IN_UNAVAILABLE_STATE)) {
            return Outcome.Advice.TRY_ANOTHER_PATH;
        }
        return sense != null && sense.key() == SenseData.ILLEGAL_REQUEST
                ? Outcome.Advice.UNSUPPORTED
                : Outcome.Advice.NONE;
    }

    Outcome.Notice notice() {
        if (reported(Sense.CAPACITY_DATA_HAS_CHANGED)) {
            return Outcome.Notice.SIZE_CHANGED;
        }
        return reported(Sense.ASYMMETRIC_ACCESS_STATE_CHANGED) ? Outcome.Notice.LEADER_CHANGED : Outcome.Notice.NONE;
    }

    /**
     * @param shortfall the residual: positive if less than {@link #length} was transferred, negative if the target
     *     wanted more
     */
    public void setOutcome(int scsiStatus, @Nullable SenseData senseData, long shortfall) {
        status = scsiStatus;
        sense = senseData;
        setResidual(shortfall);
    }

    /**
     * Whether the status calls for resending the command. An aborted command may have been executed, so it is resent
     * only if repeating it is safe.
     */
    boolean isRetryable() {
        return status == ScsiStatus.BUSY
                || status == ScsiStatus.TASK_SET_FULL
                || (status == ScsiStatus.TASK_ABORTED && !mustNotRepeat())
                || (sense != null && sense.key() == SenseData.UNIT_ATTENTION);
    }

    @Nullable
    IOException failure() {
        if (status == ScsiStatus.GOOD) {
            return null;
        }
        if (status == ScsiStatus.TASK_ABORTED && mustNotRepeat()) {
            return new UnknownOutcomeException("the target aborted the command");
        }
        SenseData why = sense == null ? Sense.NO_SENSE.data() : sense;
        String words = sense != null
                ? sense.describe()
                : status == ScsiStatus.RESERVATION_CONFLICT
                        ? "reservation conflict"
                        : String.format("status 0x%02x", status);
        return new ScsiException("the target answered: " + words, status, why.key(), why.code(), why.qualifier());
    }
}
