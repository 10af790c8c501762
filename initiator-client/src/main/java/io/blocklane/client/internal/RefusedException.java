package io.blocklane.client.internal;

import java.io.IOException;

/** The target was reached, but it will not have us, or is not the one expected. */
public final class RefusedException extends IOException {
    public RefusedException(String message) {
        super(message);
    }
}
