package io.blocklane.internal.proto.nvme.auth;

import java.io.IOException;

/** An authentication has failed. The message speaks of the peer as "it", and holds no secret. */
public final class AuthenticationException extends IOException {
    /** The reason's code in a failure message. */
    final int explanation;

    AuthenticationException(int explanation, String message) {
        super(message);
        this.explanation = explanation;
    }
}
