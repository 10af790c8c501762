package io.blocklane.internal.server.export;

import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;

/** Bounds the rate of one kind of log line that peers can cause at will. */
public final class LogBudget {
    private static final int LINES_PER_PERIOD = 100;
    private static final int PERIOD_SECONDS = 10;

    private final String subject;
    private long periodStart = System.nanoTime();
    private int lines;

    /** @param subject the words that complete the warning "Too many ..." */
    public LogBudget(String subject) {
        this.subject = subject;
    }

    /** Runs {@code line}, which writes a log line, unless the budget is spent. Returns whether it ran. */
    public synchronized boolean spend(Runnable line) {
        if (System.nanoTime() - periodStart > TimeUnit.SECONDS.toNanos(PERIOD_SECONDS)) {
            periodStart = System.nanoTime();
            lines = 0;
        }
        if (lines == LINES_PER_PERIOD) {
            return false;
        }
        line.run();
        if (++lines == LINES_PER_PERIOD) {
            LoggerFactory.getLogger(LogBudget.class)
                    .warn("Too many {}: further ones go unlogged for up to {} s", subject, PERIOD_SECONDS);
        }
        return true;
    }
}
