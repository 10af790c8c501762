package io.blocklane.internal.api;

import java.io.IOException;

/** A call to the REST API has failed. The message is a whole sentence for the admin. */
public final class ApiException extends IOException {
    public enum Reason {
        /** No Blocklane server has answered. */
        UNREACHABLE,
        UNAUTHORIZED,
        FORBIDDEN,
        INVALID_REQUEST,
        NOT_FOUND,
        CONFLICT,
        /** The server could not carry out a valid request. */
        FAILED
    }

    private final Reason reason;

    ApiException(Reason reason, String message) {
        super(message);
        this.reason = reason;
    }

    public Reason reason() {
        return reason;
    }
}
