package io.blocklane.client;

import java.io.IOException;

/**
 * A compare-and-write or a reservation change may or may not have taken effect. Such a command is never resent, so read
 * the block or the reservation state to find out.
 */
public final class UnknownOutcomeException extends IOException {
    public UnknownOutcomeException(String cause) {
        super(cause + ", so it is unknown whether the command took effect");
    }
}
