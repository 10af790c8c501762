package io.blocklane.internal.target.scsi;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs the connections that were turned away. Anyone can cause these lines, so their rate is bounded. */
public final class RefusalLog {
    private static final Logger LOG = LoggerFactory.getLogger(RefusalLog.class);
    private static final int LINES_PER_PERIOD = 100;
    private static final long PERIOD_NANOS = TimeUnit.SECONDS.toNanos(10);

    private long periodStart = System.nanoTime();
    private int lines;

    public synchronized void refused(String who, @Nullable String reason) {
        if (System.nanoTime() - periodStart > PERIOD_NANOS) {
            periodStart = System.nanoTime();
            lines = 0;
        }
        if (lines < LINES_PER_PERIOD) {
            LOG.warn("Refused the login of {}: {}", who, reason);
            if (++lines == LINES_PER_PERIOD) {
                LOG.warn("Too many logins are refused: further ones go unlogged for up to 10 s");
            }
        }
    }
}
