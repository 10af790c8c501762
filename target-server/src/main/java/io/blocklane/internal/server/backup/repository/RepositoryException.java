package io.blocklane.internal.server.backup.repository;

import java.io.IOException;

/** A failure of a repository or of the way to it, as opposed to one of the volume. The message is for the administrator. */
public final class RepositoryException extends IOException {
    RepositoryException(String message) {
        super(message);
    }
}
