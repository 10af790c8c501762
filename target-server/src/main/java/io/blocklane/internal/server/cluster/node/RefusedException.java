package io.blocklane.internal.server.cluster.node;

import java.io.IOException;

/** Another node does not accept this node as a member of its cluster. */
public final class RefusedException extends IOException {
    public RefusedException(String message) {
        super(message);
    }
}
