package io.blocklane.internal.cli.doctor;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The result of one check.
 *
 * @param fix null if all is well
 */
public record Finding(
        String check, Level level, String detail, @Nullable String fix) {
    public enum Level {
        OK,
        /** The server can run, but with reduced function or performance. */
        WARNING,
        FAULT
    }

    static Finding ok(String check, String detail) {
        return new Finding(check, Level.OK, detail, null);
    }

    Finding atMost(Level worst) {
        return level.compareTo(worst) > 0 ? new Finding(check, worst, detail, fix) : this;
    }

    /** Creates a finding from one of the server's own error messages, which have the form "cause: fix". */
    static Finding of(String check, Level level, IOException complaint) {
        String message = String.valueOf(complaint.getMessage());
        int split = message.lastIndexOf(": ");
        return split < 0
                ? new Finding(check, level, message, "correct that")
                : new Finding(check, level, message.substring(0, split), message.substring(split + 2));
    }
}
