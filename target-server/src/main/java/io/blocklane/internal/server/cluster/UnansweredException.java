package io.blocklane.internal.server.cluster;

import java.io.IOException;

/** A request to another node, or to the log, got no answer. It may have taken effect. */
final class UnansweredException extends IOException {
    UnansweredException(String message) {
        super(message);
    }
}
