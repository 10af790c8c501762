package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Sizes;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A job's validated options.
 *
 * @param stride the number after the colon in {@code rw}: the bytes that a sequential job skips after each request, or
 *     how many requests in a row a random job makes from each offset
 * @param alignment the alignment of random offsets, or 0 for the smallest request size
 * @param sync whether each write counts as done only once it is flushed
 * @param fsync the number of writes between flushes, or 0 for no flushes
 */
record Job(
        String name,
        List<String> uris,
        @Nullable String lane,
        Mode mode,
        long stride,
        int readPercent,
        Map<Operation, BlockSizes> blockSizes,
        int alignment,
        Queueing queueing,
        int copies,
        Region region,
        Length length,
        Pacing pacing,
        Distribution distribution,
        long seed,
        boolean sync,
        int fsync,
        boolean endFsync,
        Payload payload,
        boolean verify,
        boolean readBack,
        Sequencing sequencing,
        Reporting reporting,
        Map<String, String> asWritten) {
    private static final int MAX_DEPTH = 4096;
    /** The accepted names of fio's verify methods. Whichever is named, bench compares all of the data. */
    private static final String VERIFY_METHODS =
            "md5|crc(7|16|32|32c|32c-intel|64)|xxhash|sha(1|256|512)|sha3-(224|256|384|512)|meta|pattern|1";

    /** @param submitBatch how many requests go out together, or 0 for as many as are ready */
    record Queueing(int depth, int submitBatch, int completeBatch) {
        static Queueing parse(JobText text) {
            return new Queueing(
                    text.get(JobKey.IODEPTH, "1", Values.between(1, MAX_DEPTH)),
                    text.get(JobKey.IODEPTH_BATCH_SUBMIT, "0", Values.between(0, MAX_DEPTH)),
                    Math.max(1, text.get(JobKey.IODEPTH_BATCH_COMPLETE_MIN, "1", Values.between(0, MAX_DEPTH))));
        }
    }

    /**
     * The job's range of the volume. A size of 0 means everything after the offset. {@code fileSize} is where fio's
     * file would end.
     */
    record Region(Values.Amount size, long fileSize, Values.Amount offset, Values.Amount offsetIncrement) {
        static Region parse(JobText text) {
            return new Region(
                    text.get(JobKey.SIZE, "0", Values.Amount::parse),
                    text.get(JobKey.FILESIZE, "0", Job::count),
                    text.get(JobKey.OFFSET, "0", Values.Amount::parse),
                    text.get(JobKey.OFFSET_INCREMENT, "0", Values.Amount::parse));
        }
    }

    /**
     * The limits that end a job. Zero means no limit.
     *
     * @param ioSize how many bytes one loop transfers, or 0 for the size of the job's range
     */
    record Length(long ioSize, long requests, int loops, Duration runtime, boolean timeBased, Duration rampTime) {
        static Length parse(JobText text) {
            Duration runtime = text.get(JobKey.RUNTIME, "0", Values::time);
            return new Length(
                    text.get(JobKey.IO_SIZE, "0", Job::count),
                    text.get(JobKey.NUMBER_IOS, "0", Job::count),
                    text.get(JobKey.LOOPS, "1", Values.between(1, Integer.MAX_VALUE)),
                    runtime,
                    text.get(JobKey.TIME_BASED, "0", flag -> Job.timeBased(flag, runtime)),
                    text.get(JobKey.RAMP_TIME, "0", Values::time));
        }
    }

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

    /** Parses a job. Invalid options are reported to the text's {@link Diagnostics}. */
    static Job parse(JobText text) {
        String name = text.get(JobKey.NAME, "job", given -> given.replaceAll("\\p{Cntrl}", "?"));
        Mode mode = text.get(JobKey.RW, "read", rw -> Mode.parse(rw.split(":", 2)[0].strip()));
        boolean randomMap = !text.get(JobKey.NORANDOMMAP, "0", Values::flag);
        return new Job(
                name,
                uris(text),
                text.text(JobKey.LANE).orElse(null),
                mode,
                text.get(JobKey.RW, "read", Job::stride),
                text.has(JobKey.RWMIXWRITE)
                        ? Values.PERCENT - text.get(JobKey.RWMIXWRITE, "50", Values.between(0, Values.PERCENT))
                        : text.get(JobKey.RWMIXREAD, "50", Values.between(0, Values.PERCENT)),
                blockSizes(text),
                text.get(JobKey.BLOCKALIGN, "0", Job::alignment),
                Queueing.parse(text),
                text.get(JobKey.NUMJOBS, "1", Values.between(1, Plan.MAX_WORKERS)),
                Region.parse(text),
                Length.parse(text),
                Pacing.parse(text),
                text.get(JobKey.RANDOM_DISTRIBUTION, "random", shape -> Distribution.parse(shape, randomMap)),
                text.has(JobKey.RANDSEED) || text.get(JobKey.RANDREPEAT, "1", Values::flag)
                        ? text.get(JobKey.RANDSEED, "0", Job::count)
                        : new SplittableRandom().nextLong(),
                text.get(
                        JobKey.SYNC,
                        "0",
                        kind -> kind.matches("(?i)d?sync") || (!kind.equalsIgnoreCase("none") && Values.flag(kind))),
                text.get(JobKey.FSYNC, "0", Values.between(0, Integer.MAX_VALUE)),
                text.get(JobKey.END_FSYNC, "0", Values::flag),
                Payload.parse(text),
                text.get(JobKey.VERIFY, "0", method -> verify(method, mode)),
                text.get(JobKey.DO_VERIFY, "1", Values::flag),
                Sequencing.parse(text),
                Reporting.parse(text, name),
                text.asWritten());
    }

    private static long count(String text) {
        return Values.number(text, 0, Long.MAX_VALUE);
    }

    private static long stride(String rw) {
        String amount = rw.contains(":") ? rw.split(":", 2)[1].strip() : "0";
        return (amount.startsWith("-") ? -1 : 1) * Values.number(amount.replaceFirst("^-", ""), 0, Integer.MAX_VALUE);
    }

    private static Map<Operation, BlockSizes> blockSizes(JobText text) {
        if (text.has(JobKey.BSSPLIT)) {
            return text.get(JobKey.BSSPLIT, "4k", sizes -> Values.byOperation(sizes, "4k", BlockSizes.Split::parse));
        }
        if (text.has(JobKey.BSRANGE)) {
            return text.get(JobKey.BSRANGE, "4k", sizes -> Values.byOperation(sizes, "4k", BlockSizes.Range::parse));
        }
        // A bs with percentages is read as bssplit, although fio accepts percentages only there.
        return text.get(
                JobKey.BS,
                "4k",
                sizes -> sizes.contains("/")
                        ? Values.byOperation(sizes, "4k", BlockSizes.Split::parse)
                        : Values.numbersByOperation(sizes, "4k", BlockSizes::fixed));
    }

    private static int alignment(String text) {
        Set<Integer> all = Set.copyOf(Values.numbersByOperation(text, "0", Values.between(0, BlockSizes.MAX_SIZE))
                .values());
        if (all.size() > 1) {
            throw new IllegalArgumentException("it takes one value for reads, writes and trims");
        }
        return all.iterator().next();
    }

    /** Splits the filename into URIs. Colons may be escaped, as fio requires in a file name. */
    private static List<String> uris(JobText text) {
        String given = text.text(JobKey.FILENAME).orElse("");
        List<String> uris = List.of(given.replace("\\:", ":").split("[\\s,]+", -1));
        if (!uris.stream().allMatch(uri -> uri.contains("://"))) {
            text.refuse(
                    JobKey.FILENAME, "give a URI, as `blocklane export show` prints it, here or on the command line");
        } else if (given.contains("@")) {
            text.refuse(JobKey.FILENAME, "a URI takes no user name or secret: use --chap-file");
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

    /** Returns the granularity of the job: every offset and length is a multiple of this many bytes. */
    int unit() {
        return IntStream.concat(sizes(), IntStream.of(mode.isRandom() ? alignment : (int) stride))
                .mapToObj(BigInteger::valueOf)
                .reduce(BigInteger.ZERO, BigInteger::gcd)
                .intValue();
    }

    int maxSize() {
        return sizes().max().orElseThrow();
    }

    String describe() {
        boolean isRange = blockSizes.get(Operation.READ) instanceof BlockSizes.Range;
        return mode + ", "
                + sizes().distinct().mapToObj(Sizes::format).collect(Collectors.joining(isRange ? " to " : " + "))
                + ", depth " + queueing.depth() + (lane == null ? "" : ", lane " + lane);
    }
}
