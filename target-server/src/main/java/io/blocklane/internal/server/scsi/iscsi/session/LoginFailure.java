package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.iscsi.LoginStatus;
import org.jspecify.annotations.Nullable;

/** Ends a login. The status goes to the initiator, and the message goes to the log. */
final class LoginFailure extends Exception {
    final LoginStatus status;

    LoginFailure(LoginStatus status, @Nullable String reason) {
        super(reason, null, false, false);
        this.status = status;
    }
}
