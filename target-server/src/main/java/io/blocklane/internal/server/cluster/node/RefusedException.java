package io.blocklane.internal.server.cluster.node;

import java.io.IOException;

/** Another node does not take this one for a member of its cluster. */
public final class RefusedException extends IOException {
    public RefusedException(String message) {
        super(message);
    }
}
