package io.blocklane.internal.server.cluster.raft;

import java.io.IOException;

/** This replica has failed to apply a log entry, and a replay may well fail again. */
public final class ApplyFailedException extends IOException {
    public ApplyFailedException(long index, Exception cause) {
        super("it cannot apply entry " + index + ": " + cause.getMessage(), cause);
    }
}
