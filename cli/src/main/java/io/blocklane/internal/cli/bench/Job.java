package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.target.catalog.Names;
import io.blocklane.internal.target.config.Sizes;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A job's options, checked.
 *
 * @param size 0 for all that follows the offset
 * @param ioSize how much to move within that range, or 0 for as much as it holds
 * @param runtime zero for no limit
 * @param rates requests a second, or 0 for no limit
 * @param fsync how many writes there are to a flush, or 0 for none
 */
record Job(
        String name,
        List<String> uris,
        @Nullable String lane,
        Mode mode,
        int readPercent,
        Map<Operation, BlockSizes> blockSizes,
        int depth,
        int copies,
        Values.Amount size,
        long ioSize,
        Values.Amount offset,
        Values.Amount offsetIncrement,
        Duration runtime,
        boolean timeBased,
        Duration rampTime,
        Map<Operation, Integer> rates,
        Distribution distribution,
        long seed,
        int fsync,
        boolean endFsync,
        boolean verify,
        boolean readBack,
        Grouping grouping,
        Map<String, String> asWritten) {
    private static final int MAX_DEPTH = 4096;
    /** Whichever is named, all of the data is compared. */
    private static final String VERIFY_METHODS =
            "md5|crc(7|16|32|32c|32c-intel|64)|xxhash|sha(1|256|512)|sha3-(224|256|384|512)|meta|pattern|1";

    record Grouping(boolean stonewall, boolean newGroup, boolean groupReporting) {}

    enum Mode {
        READ(Operation.READ),
        WRITE(Operation.WRITE),
        TRIM(Operation.TRIM),
        RW(null),
        RANDREAD(Operation.READ),
        RANDWRITE(Operation.WRITE),
        RANDTRIM(Operation.TRIM),
        RANDRW(null);

        /** Null for a mix of reads and writes. */
        final @Nullable Operation only;

        Mode(@Nullable Operation only) {
            this.only = only;
        }

        static Mode parse(String text) {
            return Stream.of(values())
                    .filter(mode ->
                            mode.name().equalsIgnoreCase(text) || (mode == RW && text.equalsIgnoreCase("readwrite")))
                    .findAny()
                    .orElseThrow(() ->
                            new IllegalArgumentException(Names.quote(text) + " is not one of " + List.of(values())));
        }

        boolean isRandom() {
            return name().startsWith("RAND");
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static Job parse(JobText text) {
        Mode mode = text.get(JobKey.RW, "read", Mode::parse);
        Duration runtime = text.get(JobKey.RUNTIME, "0", Values::time);
        boolean randomMap = !text.get(JobKey.NORANDOMMAP, "0", Values::flag);
        return new Job(
                text.get(JobKey.NAME, "job", name -> name.replaceAll("\\p{Cntrl}", "?")),
                text.get(JobKey.FILENAME, "", Job::uris),
                text.has(JobKey.LANE) ? text.get(JobKey.LANE, "", lane -> lane) : null,
                mode,
                text.has(JobKey.RWMIXWRITE)
                        ? Values.PERCENT - text.get(JobKey.RWMIXWRITE, "", Values.between(0, Values.PERCENT))
                        : text.get(JobKey.RWMIXREAD, "50", Values.between(0, Values.PERCENT)),
                text.get(
                        text.has(JobKey.BSSPLIT) ? JobKey.BSSPLIT : JobKey.BS,
                        "4k",
                        sizes -> Values.byOperation(sizes, "4k", BlockSizes::parse)),
                text.get(JobKey.IODEPTH, "1", Values.between(1, MAX_DEPTH)),
                text.get(JobKey.NUMJOBS, "1", Values.between(1, Plan.MAX_WORKERS)),
                text.get(JobKey.SIZE, "0", Values.Amount::parse),
                text.get(JobKey.IO_SIZE, "0", bytes -> Values.number(bytes, 0, Long.MAX_VALUE)),
                text.get(JobKey.OFFSET, "0", Values.Amount::parse),
                text.get(JobKey.OFFSET_INCREMENT, "0", Values.Amount::parse),
                runtime,
                text.get(JobKey.TIME_BASED, "0", flag -> timeBased(flag, runtime)),
                text.get(JobKey.RAMP_TIME, "0", Values::time),
                text.get(
                        JobKey.RATE_IOPS,
                        "0",
                        rates -> Values.byOperation(rates, "0", Values.between(0, Integer.MAX_VALUE))),
                text.get(JobKey.RANDOM_DISTRIBUTION, "random", name -> Distribution.parse(name, randomMap)),
                text.has(JobKey.RANDSEED) || text.get(JobKey.RANDREPEAT, "1", Values::flag)
                        ? text.get(JobKey.RANDSEED, "0", seed -> Values.number(seed, 0, Long.MAX_VALUE))
                        : new SplittableRandom().nextLong(),
                text.get(JobKey.FSYNC, "0", Values.between(0, Integer.MAX_VALUE)),
                text.get(JobKey.END_FSYNC, "0", Values::flag),
                text.get(JobKey.VERIFY, "0", method -> verify(method, mode)),
                text.get(JobKey.DO_VERIFY, "1", Values::flag),
                new Grouping(
                        text.get(JobKey.STONEWALL, "0", Values::flag),
                        text.get(JobKey.NEW_GROUP, "0", Values::flag),
                        text.get(JobKey.GROUP_REPORTING, "0", Values::flag)),
                text.asWritten());
    }

    /** fio's users escape the colons in a file name. */
    private static List<String> uris(String text) {
        List<String> uris = List.of(text.replace("\\:", ":").split("[\\s,]+", -1));
        if (!uris.stream().allMatch(uri -> uri.contains("://"))) {
            throw new IllegalArgumentException(
                    "give a URI, as `blocklane export show` prints it, here or on the command line");
        }
        if (text.contains("@")) {
            throw new IllegalArgumentException("a URI takes no user name or secret: use --chap-file");
        }
        return uris;
    }

    private static boolean timeBased(String flag, Duration runtime) {
        if (Values.flag(flag) && runtime.isZero()) {
            throw new IllegalArgumentException("it needs a runtime");
        }
        return Values.flag(flag);
    }

    private static boolean verify(String method, Mode mode) {
        if (method.matches("(?i)0|none|null")) {
            return false;
        }
        if (!method.toLowerCase(Locale.ROOT).matches(VERIFY_METHODS) || mode.only == Operation.TRIM) {
            throw new IllegalArgumentException("it takes a method such as crc32c, in a job that reads or writes");
        }
        return true;
    }

    List<Operation> operations() {
        if (mode.only != null) {
            return List.of(mode.only);
        }
        return readPercent == 0
                ? List.of(Operation.WRITE)
                : readPercent == Values.PERCENT ? List.of(Operation.READ) : List.of(Operation.READ, Operation.WRITE);
    }

    boolean changesData() {
        return !operations().equals(List.of(Operation.READ));
    }

    BlockSizes blockSizes(Operation operation) {
        return requireNonNull(blockSizes.get(operation));
    }

    IntStream sizes() {
        return operations().stream()
                .flatMapToInt(operation -> blockSizes(operation).sizes());
    }

    /** Every offset and length is a multiple of it. */
    int unit() {
        return sizes().mapToObj(BigInteger::valueOf)
                .reduce(BigInteger.ZERO, BigInteger::gcd)
                .intValue();
    }

    int maxSize() {
        return sizes().max().orElseThrow();
    }

    String describe() {
        return mode + ", " + sizes().distinct().mapToObj(Sizes::format).collect(Collectors.joining(" + ")) + ", depth "
                + depth + (lane == null ? "" : ", lane " + lane);
    }
}
