package io.blocklane.internal.target.scsi;

/** A login that the access rules turn down. The message is for the target's log, not for the initiator. */
public final class LoginRefusedException extends Exception {
    LoginRefusedException(String reason) {
        super(reason, null, false, false);
    }
}
