package io.blocklane.internal.cli.bench;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The job options that bench implements, under fio's names. {@link UnsupportedFioOptions} covers fio's other options. */
enum JobKey {
    NAME,
    FILENAME,
    RW("readwrite"),
    RWMIXREAD,
    RWMIXWRITE,
    BS("blocksize"),
    BSRANGE("blocksize_range"),
    BSSPLIT,
    BLOCKALIGN("ba"),
    IODEPTH,
    IODEPTH_BATCH_SUBMIT("iodepth_batch"),
    IODEPTH_BATCH_COMPLETE_MIN("iodepth_batch_complete"),
    NUMJOBS,
    SIZE,
    FILESIZE,
    IO_SIZE("io_limit"),
    NUMBER_IOS,
    LOOPS,
    OFFSET("fileoffset"),
    OFFSET_INCREMENT,
    RUNTIME("timeout"),
    TIME_BASED,
    RAMP_TIME,
    STARTDELAY,
    WAIT_FOR,
    EXITALL,
    EXIT_WHAT,
    RATE,
    RATE_IOPS,
    RATE_MIN("ratemin"),
    RATE_IOPS_MIN,
    RATE_PROCESS,
    THINKTIME,
    THINKTIME_BLOCKS,
    RANDOM_DISTRIBUTION,
    RANDREPEAT,
    RANDSEED,
    NORANDOMMAP,
    SYNC,
    FSYNC("fdatasync"),
    END_FSYNC,
    ZERO_BUFFERS,
    BUFFER_PATTERN,
    BUFFER_COMPRESS_PERCENTAGE,
    VERIFY,
    DO_VERIFY,
    STONEWALL("wait_for_previous"),
    NEW_GROUP,
    GROUP_REPORTING,
    PERCENTILE_LIST,
    WRITE_LAT_LOG,
    WRITE_BW_LOG,
    WRITE_IOPS_LOG,
    LOG_AVG_MSEC,
    LOG_OFFSET,
    /** Blocklane's own option, which fio does not have. */
    LANE;

    private static final Set<JobKey> SWITCHES =
            Set.of(TIME_BASED, NORANDOMMAP, STONEWALL, NEW_GROUP, GROUP_REPORTING, EXITALL, ZERO_BUFFERS);

    private final String alias;

    JobKey() {
        alias = toString();
    }

    JobKey(String alias) {
        this.alias = alias;
    }

    /** Normalizes an option name: letter case is ignored, and '-' is the same as '_'. */
    static String fold(String name) {
        return name.toLowerCase(Locale.ROOT).replace('-', '_');
    }

    static Optional<JobKey> find(String name) {
        return Stream.of(values())
                .filter(key -> key.toString().equals(fold(name)) || key.alias.equals(fold(name)))
                .findAny();
    }

    /** Whether the option may be given without a value. */
    static boolean isSwitch(String name) {
        return find(name)
                .map(SWITCHES::contains)
                .orElse(List.of("thread", "refill_buffers").contains(fold(name)));
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
