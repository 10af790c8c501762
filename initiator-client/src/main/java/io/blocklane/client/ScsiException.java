package io.blocklane.client;

import io.blocklane.internal.proto.scsi.ScsiStatus;
import java.io.IOException;

/**
 * The target ended a command with a status other than GOOD. The message gives the sense data in words. Over NVMe the
 * message gives NVMe's status, and the codes are those that SCSI has for the same refusal.
 */
public final class ScsiException extends IOException {
    private final int status;
    private final int senseKey;
    private final int additionalSenseCode;
    private final int additionalSenseQualifier;

    public ScsiException(
            String message, int status, int senseKey, int additionalSenseCode, int additionalSenseQualifier) {
        super(message);
        this.status = status;
        this.senseKey = senseKey;
        this.additionalSenseCode = additionalSenseCode;
        this.additionalSenseQualifier = additionalSenseQualifier;
    }

    public int status() {
        return status;
    }

    public boolean isReservationConflict() {
        return status == ScsiStatus.RESERVATION_CONFLICT;
    }

    /** Returns the sense key. The key, the additional sense code and its qualifier are 0 if there was no sense data. */
    public int senseKey() {
        return senseKey;
    }

    public int additionalSenseCode() {
        return additionalSenseCode;
    }

    public int additionalSenseQualifier() {
        return additionalSenseQualifier;
    }
}
