package io.blocklane.internal.server.config;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Byte counts as people write them. Every unit is a power of two. */
public final class Sizes {
    private static final String UNITS = "KMGTP";
    private static final int UNIT_SHIFT = 10;
    private static final Pattern SIZE = Pattern.compile("(?i)(\\d{1,20}(?:\\.\\d{1,20})?) *(?:([KMGTP])I?)?B?");

    private Sizes() {}

    /** @throws IllegalArgumentException with a message for the user */
    public static long parse(String text) {
        return parse(text, RoundingMode.UNNECESSARY);
    }

    /** For an amount that need not be exact, such as 1.1G. */
    public static long parseRoundingUp(String text) {
        return parse(text, RoundingMode.CEILING);
    }

    private static long parse(String text, RoundingMode rounding) {
        Matcher size = SIZE.matcher(text.strip());
        if (!size.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a size: write it like 4096, 512M or 1.5GiB");
        }
        int power = size.group(2) == null ? 0 : UNITS.indexOf(size.group(2).toUpperCase(Locale.ROOT)) + 1;
        try {
            return new BigDecimal(size.group(1))
                    .multiply(BigDecimal.valueOf(1L << (power * UNIT_SHIFT)))
                    .setScale(0, rounding)
                    .longValueExact();
        } catch (ArithmeticException e) {
            throw new IllegalArgumentException("'" + text + "' is not a whole number of bytes, or is too large", e);
        }
    }

    public static String format(long bytes) {
        int power = Math.min(UNITS.length(), (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes | 1)) / UNIT_SHIFT);
        if (power == 0) {
            return bytes + " B";
        }
        String number = String.format(Locale.ROOT, "%.1f", (double) bytes / (1L << (power * UNIT_SHIFT)));
        return number.replace(".0", "") + " " + UNITS.charAt(power - 1) + "iB";
    }
}
