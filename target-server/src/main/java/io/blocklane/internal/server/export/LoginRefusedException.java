package io.blocklane.internal.server.export;

/** A login that the access rules turn down. The message is for the target's log, not for the initiator. */
public sealed class LoginRefusedException extends Exception {
    public LoginRefusedException(String reason) {
        super(reason, null, false, false);
    }

    /** The host has too many connections, so it may try again later. */
    public static final class OverLimit extends LoginRefusedException {
        public OverLimit(String reason) {
            super(reason);
        }
    }
}
