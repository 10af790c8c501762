package io.blocklane.client;

import java.io.IOException;

/**
 * A request did not complete before its deadline. The message names the rails that are down. A write that fails with
 * this exception may have been applied in whole or in part, but it cannot land after a later request of the same mount.
 */
public final class DeadlineException extends IOException {
    public DeadlineException(String message) {
        super(message);
    }
}
