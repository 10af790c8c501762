package io.blocklane.internal.cli.common;

import io.blocklane.internal.server.config.Sizes;
import java.io.PrintWriter;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/** A status line: rewritten in place on a terminal, and elsewhere printed every few seconds. */
public final class Progress implements AutoCloseable {
    private static final long LOG_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long MOVE_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final String CLEAR_LINE = "\r\033[K";

    private final PrintWriter out;

    @SuppressWarnings("SystemConsoleNull") // On Java 17 and 25 the console is null without a terminal.
    private final boolean terminal = System.console() != null;

    private long lastLine = System.nanoTime();
    private long lastMove = lastLine;

    public Progress(PrintWriter out) {
        this.out = out;
    }

    /**
     * @param done the completed fraction, from 0 to 1
     */
    public void show(double done, String status) {
        String line = String.format(Locale.ROOT, "[%3.0f%%] %s", 100 * Math.min(1, done), status);
        if (terminal) {
            out.print(CLEAR_LINE + line);
        } else if (System.nanoTime() - lastLine >= LOG_INTERVAL_NANOS) {
            lastLine = System.nanoTime();
            out.println(line);
        }
        out.flush();
    }

    /** Reports a transfer's progress. Updates are rate-limited, so this may be called for every block. */
    public void moved(long position, long total, long bytes) {
        if (System.nanoTime() - lastMove >= MOVE_INTERVAL_NANOS) {
            lastMove = System.nanoTime();
            show((double) position / total, Sizes.format(bytes) + " of data");
        }
    }

    @Override
    public void close() {
        out.print(terminal ? CLEAR_LINE : "");
        out.flush();
    }
}
