package io.blocklane.internal.server.cluster.raft;

import java.io.IOException;

/** An entry has failed on this replica, and may well fail again. */
public final class ApplyFailedException extends IOException {
    public ApplyFailedException(long index, Exception cause) {
        super("it cannot apply entry " + index + ": " + cause.getMessage(), cause);
    }
}
