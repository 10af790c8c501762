package io.blocklane.internal.proto;

import java.io.IOException;

/** A peer broke the protocol. The message says how, and the connection ends. */
public final class MalformedException extends IOException {
    public MalformedException(String message) {
        super(message);
    }
}
