package io.blocklane.internal.proto;

import java.io.IOException;

/** A peer has violated the protocol. The message says how, and the connection is closed. */
public final class MalformedException extends IOException {
    public MalformedException(String message) {
        super(message);
    }
}
