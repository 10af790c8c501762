package io.blocklane.internal.cli.bench;

import io.blocklane.internal.cli.common.Times;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Sizes;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/** fio's ways to write a value. Each method throws {@link IllegalArgumentException} with a message for the user. */
final class Values {
    static final int PERCENT = 100;
    private static final Duration MAX_TIME = Duration.ofDays(366);

    private Values() {}

    static long number(String text, long min, long max) {
        long number;
        try {
            number = text.matches("(?i)0x\\p{XDigit}{1,15}") ? Long.decode(text) : Sizes.parse(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(Names.quote(text) + " is not a whole number, such as 32 or 4k", e);
        }
        if (number < min || number > max) {
            throw new IllegalArgumentException(Names.quote(text) + " is not from " + min + " to " + max);
        }
        return number;
    }

    static Function<String, Integer> between(int min, int max) {
        return text -> (int) number(text, min, max);
    }

    static boolean flag(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "", "1", "true", "yes" -> true;
            case "0", "false", "no" -> false;
            default -> throw new IllegalArgumentException(Names.quote(text) + " is not 0 or 1");
        };
    }

    static Duration time(String text) {
        if (Times.parse(text).compareTo(MAX_TIME) > 0) {
            throw new IllegalArgumentException(Names.quote(text) + " is longer than a year");
        }
        return Times.parse(text);
    }

    /** Parses a time for the options in which a plain number means microseconds. */
    static Duration shortTime(String text) {
        return time(text.matches("\\d+") ? text + "us" : text);
    }

    /** A number of bytes, or a percentage of the volume. */
    record Amount(long value, boolean percent) {
        static Amount parse(String text) {
            return text.endsWith("%")
                    ? new Amount(number(text.substring(0, text.length() - 1), 0, PERCENT), true)
                    : new Amount(number(text, 0, Long.MAX_VALUE / Plan.MAX_WORKERS / 2), false);
        }

        /** A percentage is rounded down to a multiple of {@code unit}. */
        long of(long whole, int unit) {
            return percent ? (long) (whole * (value / (double) PERCENT)) / unit * unit : value;
        }
    }

    /** Like {@link #byOperation}, but as in fio a colon or a hyphen may also separate plain numbers. */
    static <T> Map<Operation, T> numbersByOperation(String text, String standard, Function<String, T> parser) {
        return byOperation(text.replaceAll("(?<=.)[:-]", ","), standard, parser);
    }

    /**
     * Parses {@code read,write,trim}. The last value also applies to the operations after it, and an empty value means
     * {@code standard}.
     */
    static <T> Map<Operation, T> byOperation(String text, String standard, Function<String, T> parser) {
        List<String> parts = List.of(text.split(",", -1));
        if (text.isEmpty() || parts.size() > Operation.WITH_RANGE.size()) {
            throw new IllegalArgumentException("it takes one value, or up to three as read,write,trim");
        }
        Map<Operation, T> values = new EnumMap<>(Operation.class);
        for (Operation operation : Operation.WITH_RANGE) {
            String part = parts.get(Math.min(Operation.WITH_RANGE.indexOf(operation), parts.size() - 1))
                    .strip();
            values.put(operation, parser.apply(part.isEmpty() ? standard : part));
        }
        return values;
    }
}
