package io.blocklane.internal.cli.bench;

import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The options of a job, under fio's names. */
enum JobKey {
    NAME,
    FILENAME,
    RW("readwrite"),
    RWMIXREAD,
    RWMIXWRITE,
    BS("blocksize"),
    BSSPLIT,
    IODEPTH,
    NUMJOBS,
    SIZE,
    IO_SIZE("io_limit"),
    OFFSET("fileoffset"),
    OFFSET_INCREMENT,
    RUNTIME("timeout"),
    TIME_BASED,
    RAMP_TIME,
    RATE_IOPS,
    RANDOM_DISTRIBUTION,
    RANDREPEAT,
    RANDSEED,
    NORANDOMMAP,
    FSYNC("fdatasync"),
    END_FSYNC,
    VERIFY,
    DO_VERIFY,
    STONEWALL("wait_for_previous"),
    NEW_GROUP,
    GROUP_REPORTING,
    /** Our own. */
    LANE,
    /** Those that are about files, the kernel, or fio itself. */
    MEANINGLESS(
            "ioengine",
            "direct",
            "buffered",
            "thread",
            "invalidate",
            "description",
            "refill_buffers",
            "scramble_buffers",
            "fadvise_hint",
            "fallocate",
            "verify_fatal",
            "verify_state_save",
            "gtod_reduce",
            "clocksource",
            "random_generator",
            "cpus_allowed",
            "cpus_allowed_policy",
            "allow_file_create",
            "eta",
            "eta_newline",
            "lat_percentiles",
            "clat_percentiles");

    private final String aliases;

    JobKey(String... aliases) {
        this.aliases = String.join("|", aliases);
    }

    /** Letter case does not count, and '-' stands for '_'. */
    static Optional<JobKey> find(String name) {
        String folded = name.toLowerCase(Locale.ROOT).replace('-', '_');
        return Stream.of(values())
                .filter(key -> (key != MEANINGLESS && key.toString().equals(folded))
                        || (!folded.isEmpty() && folded.matches(key.aliases)))
                .findAny();
    }

    /** Whether it may stand without a value. */
    static boolean isSwitch(String name) {
        JobKey key = find(name).orElse(NAME);
        return name.equalsIgnoreCase("thread")
                || name.equalsIgnoreCase("refill_buffers")
                || Set.of(TIME_BASED, NORANDOMMAP, STONEWALL, NEW_GROUP, GROUP_REPORTING)
                        .contains(key);
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
