package io.blocklane.client;

import java.io.IOException;

/** A compare-and-write or a change of reservations may or may not have taken effect. It is never sent again: read to find out. */
public final class UnknownOutcomeException extends IOException {
    public UnknownOutcomeException(String cause) {
        super(cause + ", so it is unknown whether the command took effect");
    }
}
