package io.blocklane.internal.server.cluster.node;

import java.io.IOException;

/** A request to another node, or to the log, got no answer. It may have taken effect. */
public final class UnansweredException extends IOException {
    public UnansweredException(String message) {
        super(message);
    }
}
