package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.cluster.node.Failures;
import java.io.IOException;

/** A write or a sync of a replica's log has failed. */
public final class LogFailedException extends IOException {
    LogFailedException(Throwable cause) {
        super("it cannot write its log: " + Failures.rootCause(cause), cause);
    }

    /**
     * Whether the cause is a full disk, which is a temporary condition. After any other failure the kernel may have
     * dropped data that the page cache still shows, and the next sync would succeed without writing it. Java gives no
     * error number, so this relies on the launcher, which keeps the C library's messages in English.
     */
    public boolean isDiskFull() {
        return String.valueOf(getMessage()).matches(".*(No space left on device|Disk quota exceeded).*");
    }
}
