package io.blocklane.internal.target.store;

import java.io.IOException;

/**
 * A store has gone back in time, lacks a file or has corrupt metadata. The message names the file and what is lost.
 * Trying again does not help: the store has to be rebuilt from another copy, or an admin has to accept the loss.
 */
public final class StoreDamagedException extends IOException {
    StoreDamagedException(String message) {
        super(message);
    }

    StoreDamagedException(String message, Throwable cause) {
        super(message, cause);
    }
}
