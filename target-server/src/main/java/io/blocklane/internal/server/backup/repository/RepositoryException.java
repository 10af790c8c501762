package io.blocklane.internal.server.backup.repository;

import java.io.IOException;

/** A failure of a repository or of the way to it, as opposed to one of the volume. The message is for the administrator. */
public sealed class RepositoryException extends IOException {
    RepositoryException(String message) {
        super(message);
    }

    /** The bucket has answered, and an object is missing or has the wrong content. */
    static sealed class Unusable extends RepositoryException {
        Unusable(String message) {
            super(message);
        }
    }

    /** The object is there, so a listing does not show its fault. */
    static final class Damaged extends Unusable {
        final String object;

        Damaged(String message, String object) {
            super(message);
            this.object = object;
        }
    }
}
