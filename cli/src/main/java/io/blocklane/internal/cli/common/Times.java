package io.blocklane.internal.cli.common;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lengths of time as people, and fio, write them. */
public final class Times {
    private static final Pattern TIME = Pattern.compile("(?i)(\\d{1,9}) *(us|usec|ms|msec|s|sec|m|min|h|d|)");

    private Times() {}

    /** @throws IllegalArgumentException with a message for the user */
    public static Duration parse(String text) {
        Matcher time = TIME.matcher(text.strip());
        if (!time.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a time: write it like 10, 500ms or 5m");
        }
        return Duration.of(
                Long.parseLong(time.group(1)),
                switch (time.group(2).toLowerCase(Locale.ROOT)) {
                    case "us", "usec" -> ChronoUnit.MICROS;
                    case "ms", "msec" -> ChronoUnit.MILLIS;
                    case "m", "min" -> ChronoUnit.MINUTES;
                    case "h" -> ChronoUnit.HOURS;
                    case "d" -> ChronoUnit.DAYS;
                    default -> ChronoUnit.SECONDS;
                });
    }
}
