package io.blocklane.internal.server.volume;

import java.io.IOException;

/** A request found no leader to take it, and so has had no effect. */
public final class NoLeaderException extends IOException {
    public NoLeaderException(String message) {
        super(message);
    }
}
