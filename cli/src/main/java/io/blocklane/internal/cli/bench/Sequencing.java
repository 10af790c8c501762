package io.blocklane.internal.cli.bench;

import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * When a job starts and ends, relative to the other jobs.
 *
 * @param waitFor the name of an earlier job
 * @param ends which other jobs are stopped when this job finishes
 */
record Sequencing(
        boolean stonewall,
        boolean newGroup,
        Duration startDelay,
        @Nullable String waitFor,
        Reach ends) {
    enum Reach {
        NOBODY,
        GROUP,
        STONEWALL,
        ALL
    }

    static Sequencing parse(JobText text) {
        return new Sequencing(
                text.get(JobKey.STONEWALL, "0", Values::flag),
                text.get(JobKey.NEW_GROUP, "0", Values::flag),
                text.get(JobKey.STARTDELAY, "0", Values::time),
                text.text(JobKey.WAIT_FOR).orElse(null),
                text.get(JobKey.EXITALL, "0", Values::flag)
                        ? text.get(JobKey.EXIT_WHAT, "group", Sequencing::reach)
                        : Reach.NOBODY);
    }

    private static Reach reach(String text) {
        if (!text.matches("(?i)group|stonewall|all")) {
            throw new IllegalArgumentException("it is group, stonewall or all");
        }
        return Reach.valueOf(text.toUpperCase(Locale.ROOT));
    }

    boolean startsLate() {
        return waitFor != null || !startDelay.isZero();
    }
}
