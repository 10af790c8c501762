package io.blocklane.client.internal;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.ScsiException;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One SCSI command, and its outcome. */
public final class Command {
    /** What becomes of a command whose path died before it was answered. */
    enum Effect {
        /** It changes nothing, and is sent again. */
        NONE,
        /** It is sent again once its first copy can no longer land. */
        REPEATABLE,
        /** It fails, since a second copy could give another result. */
        ONCE
    }

    public final Cdb cdb;
    public final Direction direction;

    /** The data is {@link #length} bytes from {@link #start}. */
    public final ByteBuffer memory;

    public final int start;
    public final int length;
    public long lun;

    /** Set if {@link #memory} may be opened to the target. Any other is copied. */
    MemoryPool.@Nullable Memory pooled;

    /** Where an RDMA link has put the data for the target. */
    public long remoteAddress;

    public int remoteKey;
    int bounceOffset = BufferPool.EXHAUSTED;

    Effect effect = Effect.NONE;

    @Nullable
    Request request;

    int indexInFlight;

    long notBefore;
    int retries;
    /** It asks about its own path, so it is never sent along another, or again. */
    boolean probe;

    private int status;
    private @Nullable SenseData sense;
    private long residual;

    public Command(Cdb cdb, Direction direction, ByteBuffer memory, int start, int length) {
        this.cdb = cdb;
        this.direction = direction;
        this.memory = memory;
        this.start = start;
        this.length = length;
    }

    static Command of(Cdb cdb) {
        return new Command(cdb, Direction.NONE, ByteBuffer.allocate(0), 0, 0);
    }

    static Command in(Cdb cdb, int replyBytes) {
        return new Command(cdb, Direction.IN, ByteBuffer.allocate(replyBytes), 0, replyBytes);
    }

    static Command out(Cdb cdb, ByteBuffer data, Effect effect) {
        Command command = new Command(cdb, Direction.OUT, data, 0, data.limit());
        command.effect = effect;
        return command;
    }

    Request request() {
        return requireNonNull(request);
    }

    /** @param shortfall positive if less than {@link #length} was moved, negative if the target wanted more */
    public void setOutcome(int scsiStatus, @Nullable SenseData senseData, long shortfall) {
        status = scsiStatus;
        sense = senseData;
        residual = shortfall;
    }

    long residual() {
        return residual;
    }

    boolean reported(Sense condition) {
        return sense != null && sense.is(condition);
    }

    /** Another path may serve it, now or after an election. */
    boolean foundStandby() {
        return reported(Sense.TARGET_PORT_IN_STANDBY_STATE)
                || reported(Sense.ASYMMETRIC_ACCESS_STATE_TRANSITION)
                || reported(Sense.TARGET_PORT_IN_UNAVAILABLE_STATE);
    }

    /** The target asks to be sent it again. An aborted command may have been carried out. */
    boolean isRetryable() {
        return status == ScsiStatus.BUSY
                || status == ScsiStatus.TASK_SET_FULL
                || (status == ScsiStatus.TASK_ABORTED && effect != Effect.ONCE)
                || (sense != null && sense.key() == SenseData.UNIT_ATTENTION);
    }

    @Nullable
    IOException failure() {
        if (status == ScsiStatus.GOOD) {
            return null;
        }
        if (status == ScsiStatus.TASK_ABORTED && effect == Effect.ONCE) {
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
