package io.blocklane.internal.cli.bench;

import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What to run. */
record Workload(Mode mode, long blockSize, int depth, Duration runtime) {
    private static final int MAX_DEPTH = 4096;
    private static final long MAX_BYTES_IN_FLIGHT = 1L << 30;
    private static final Pattern TIME = Pattern.compile("(?i)(\\d{1,9}) *(ms|s|m|h)?");

    enum Mode {
        READ(false, 100),
        WRITE(false, 0),
        RW(false, 50),
        RANDREAD(true, 100),
        RANDWRITE(true, 0),
        RANDRW(true, 50);

        final boolean random;
        final int readPercent;

        Mode(boolean random, int readPercent) {
            this.random = random;
            this.readPercent = readPercent;
        }
    }

    Workload {
        if (depth < 1 || depth > MAX_DEPTH) {
            throw new IllegalArgumentException("--iodepth must be from 1 to " + MAX_DEPTH);
        }
        if (blockSize < 1 || blockSize > MAX_BYTES_IN_FLIGHT / depth) {
            throw new IllegalArgumentException("--bs must be above 0, and --bs times --iodepth at most 1 GiB");
        }
    }

    static Duration parseTime(String text) {
        Matcher time = TIME.matcher(text.strip());
        long count = time.matches() ? Long.parseLong(time.group(1)) : 0;
        if (count == 0) {
            throw new IllegalArgumentException(
                    "--runtime: '" + text + "' is not a time above 0, such as 10, 500ms or 5m");
        }
        return switch (Objects.requireNonNullElse(time.group(2), "s").toLowerCase(Locale.ROOT)) {
            case "ms" -> Duration.ofMillis(count);
            case "m" -> Duration.ofMinutes(count);
            case "h" -> Duration.ofHours(count);
            default -> Duration.ofSeconds(count);
        };
    }
}
