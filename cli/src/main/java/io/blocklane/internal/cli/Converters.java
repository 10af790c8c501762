package io.blocklane.internal.cli;

import io.blocklane.internal.server.config.Sizes;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Converters for option values, in the forms that people type. */
final class Converters {
    private Converters() {}

    static final class Size implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            try {
                return Sizes.parseRoundingUp(text);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(String.valueOf(e.getMessage()));
            }
        }
    }

    /** A size, or with a plus sign an amount to add. */
    record SizeChange(long bytes, boolean added) {
        static final class Converter implements ITypeConverter<SizeChange> {
            @Override
            public SizeChange convert(String text) {
                return new SizeChange(
                        new Size().convert(text.strip().replaceFirst("^\\+", "")),
                        text.strip().startsWith("+"));
            }
        }
    }

    /** A size, with or without "/s". */
    static final class Bandwidth implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            if (text.strip().matches(".*[MGT]i?(b/s|bps|bit/s)")) {
                throw new TypeConversionException("'" + text + "' looks like bits a second: give bytes, as in 200MB/s");
            }
            return new Size().convert(text.strip().replaceFirst("(?i) */ *s(ec)?$", ""));
        }
    }

    /** A count, in which k stands for 1000, as it does wherever IOPS are quoted. */
    static final class Count implements ITypeConverter<Long> {
        private static final Pattern COUNT = Pattern.compile("(\\d{1,12}(?:\\.\\d{1,6})?) *([km]?)");
        private static final int DIGITS_PER_UNIT = 3;

        @Override
        public Long convert(String text) {
            Matcher count = COUNT.matcher(text.strip().toLowerCase(Locale.ROOT));
            if (!count.matches()) {
                throw new TypeConversionException("'" + text + "' is not a count: write it like 500 or 10k");
            }
            int power = count.group(2).isEmpty() ? 0 : "km".indexOf(count.group(2)) + 1;
            return new BigDecimal(count.group(1))
                    .movePointRight(DIGITS_PER_UNIT * power)
                    .setScale(0, RoundingMode.CEILING)
                    .longValue();
        }
    }

    /** A length of time in seconds. The unit is required, because a forgotten one would mean a snapshot every few seconds. */
    static final class Interval implements ITypeConverter<Long> {
        private static final Pattern INTERVAL = Pattern.compile(
                "(\\d{1,9}) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)");
        private static final String UNITS = "wdhms";
        private static final List<Duration> LENGTHS = List.of(
                Duration.ofDays(7),
                Duration.ofDays(1),
                Duration.ofHours(1),
                Duration.ofMinutes(1),
                Duration.ofSeconds(1));

        @Override
        public Long convert(String text) {
            Matcher interval = INTERVAL.matcher(text.strip().toLowerCase(Locale.ROOT));
            // A capital M could as well mean months.
            if (!interval.matches() || text.strip().endsWith("M")) {
                throw new TypeConversionException("'" + text
                        + "' is not an interval: write it like 15m, 1h, 1d or 1w, and use --cron for months");
            }
            return Long.parseLong(interval.group(1))
                    * LENGTHS.get(UNITS.indexOf(interval.group(2).charAt(0))).toSeconds();
        }

        static String format(long seconds) {
            Duration unit = LENGTHS.stream()
                    .filter(length -> seconds % length.toSeconds() == 0)
                    .findFirst()
                    .orElseThrow();
            return Long.toString(seconds / unit.toSeconds()) + UNITS.charAt(LENGTHS.indexOf(unit));
        }
    }

    static final class Percent implements ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            if (!text.strip().matches("\\d{1,9} *%?")) {
                throw new TypeConversionException("'" + text + "' is not a percentage: write it like 80 or 80%");
            }
            return Integer.valueOf(text.replace("%", "").strip());
        }
    }
}
