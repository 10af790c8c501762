package io.blocklane.internal.server.cluster.node;

import java.io.IOException;

/** A request to another node, or to the log, got no answer. It may have taken effect. */
public sealed class UnansweredException extends IOException permits NotListeningException {
    public UnansweredException(String message) {
        super(message);
    }
}
