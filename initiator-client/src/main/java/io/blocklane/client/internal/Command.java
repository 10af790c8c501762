package io.blocklane.client.internal;

import io.blocklane.client.ScsiException;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One SCSI command, and its outcome. */
public final class Command {
    public final long lun;
    public final Cdb cdb;
    public final Direction direction;
    /** Direct, and known to the session by its identity. The data is {@link #length} bytes from {@link #start}. */
    public final ByteBuffer memory;

    public final int start;
    public final int length;

    final CompletableFuture<Command> done = new CompletableFuture<>();
    int status;

    @Nullable
    SenseData sense;

    long residual;
    long deadline;
    long notBefore;
    int retries;

    @Nullable
    IOException localFailure;

    public Command(int lun, Cdb cdb, Direction direction, ByteBuffer memory, int start, int length) {
        this.lun = Lun.encode(lun);
        this.cdb = cdb;
        this.direction = direction;
        this.memory = memory;
        this.start = start;
        this.length = length;
    }

    /** @param shortfall positive if less than {@link #length} was moved, negative if the target wanted more */
    public void setOutcome(int scsiStatus, @Nullable SenseData senseData, long shortfall) {
        status = scsiStatus;
        sense = senseData;
        residual = shortfall;
    }

    /** The command could not be sent, but the session is sound. */
    public void setLocalFailure(IOException cause) {
        localFailure = cause;
    }

    /** The target did not carry it out, and asks to be sent it again. */
    boolean isRetryable() {
        return status == ScsiStatus.BUSY
                || status == ScsiStatus.TASK_SET_FULL
                || status == ScsiStatus.TASK_ABORTED
                || (sense != null && sense.key() == SenseData.UNIT_ATTENTION);
    }

    void complete() {
        if (localFailure != null) {
            done.completeExceptionally(localFailure);
        } else if (status == ScsiStatus.GOOD) {
            done.complete(this);
        } else {
            SenseData why = sense == null ? Sense.NO_SENSE.data() : sense;
            String words = sense != null
                    ? sense.describe()
                    : status == ScsiStatus.RESERVATION_CONFLICT
                            ? "reservation conflict"
                            : String.format("status 0x%02x", status);
            done.completeExceptionally(
                    new ScsiException("the target answered: " + words, status, why.key(), why.code(), why.qualifier()));
        }
    }
}
