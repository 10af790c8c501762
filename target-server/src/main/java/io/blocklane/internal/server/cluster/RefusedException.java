package io.blocklane.internal.server.cluster;

import java.io.IOException;

/** Another node does not take this one for a member of its cluster. */
final class RefusedException extends IOException {
    RefusedException(String message) {
        super(message);
    }
}
