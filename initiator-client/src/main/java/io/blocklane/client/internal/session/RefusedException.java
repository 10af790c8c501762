package io.blocklane.client.internal.session;

import java.io.IOException;

/** The target was reached, but it will not have us, or is not the one expected. */
public final class RefusedException extends IOException {
    private final boolean temporary;

    public RefusedException(String message) {
        this(message, false);
    }

    RefusedException(String message, boolean temporary) {
        super(message);
        this.temporary = temporary;
    }

    /** Whether the cause lies with the target, so that another rail or a later attempt may do better. */
    public boolean isTemporary() {
        return temporary;
    }
}
