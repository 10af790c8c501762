package io.blocklane.internal.server.store.device;

import java.io.IOException;

/** The disk is full. Unlike other I/O errors, this does not fail the store. */
public final class NoSpaceException extends IOException {
    public NoSpaceException(String what) {
        super("the disk is full: cannot " + what + "; free some space on it");
    }
}
