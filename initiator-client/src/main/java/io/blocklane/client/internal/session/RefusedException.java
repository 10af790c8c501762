package io.blocklane.client.internal.session;

import java.io.IOException;

/** The target was reached, but it refused the login or is not the expected target. */
public final class RefusedException extends IOException {
    private final boolean temporary;

    public RefusedException(String message) {
        this(message, false);
    }

    RefusedException(String message, boolean temporary) {
        super(message);
        this.temporary = temporary;
    }

    /** Whether the cause lies with the target, so that another rail or a later attempt may succeed. */
    public boolean isTemporary() {
        return temporary;
    }
}
