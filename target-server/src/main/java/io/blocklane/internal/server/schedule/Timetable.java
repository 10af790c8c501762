package io.blocklane.internal.server.schedule;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Schedule;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** When a schedule is due. */
public final class Timetable {
    /** A clock that is further than this before the last run has been set back. Less may be the difference between two nodes. */
    private static final Duration TOLERATED_SKEW = Duration.ofMinutes(5);

    /** Enough runs of a calendar to span a weekend or a night without any, at a run each hour. */
    private static final int SAMPLED_RUNS = 200;

    private final Schedule.Plan plan;
    private final @Nullable ExecutionTime calendar;

    /** @throws CatalogException if the plan's calendar or time zone is invalid */
    public static void check(Schedule.Plan plan) {
        var unused = new Timetable(plan);
    }

    public Timetable(Schedule.Plan plan) {
        this.plan = plan;
        try {
            var unused = plan.zone();
        } catch (DateTimeException e) {
            throw CatalogException.invalid(
                    Names.quote(plan.timeZone()) + " is not a time zone: write it like UTC or Europe/Berlin");
        }
        calendar = plan.cron() == null ? null : parse(plan.cron());
    }

    private static ExecutionTime parse(String cron) {
        try {
            if (cron.matches("[\\w*/, -]{1,200}")) {
                ExecutionTime calendar = ExecutionTime.forCron(
                        new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX)).parse(cron));
                if (calendar.nextExecution(Instant.EPOCH.atZone(ZoneOffset.UTC)).isPresent()) {
                    return calendar;
                }
            }
        } catch (IllegalArgumentException e) {
            // The parser's own message speaks of its classes.
        }
        throw CatalogException.invalid(
                Names.quote(cron)
                        + " is not a calendar that comes round: give minute, hour, day, month and weekday as in a crontab, such as '30 2 * * mon-fri'");
    }

    /**
     * When the schedule next runs. A time in the past means now: however many runs were missed, one makes up for them. A
     * schedule with an interval has its first run at once.
     */
    public Instant nextRun(Schedule.Status status, Instant now) {
        if (status.lastRun() == 0 && calendar == null) {
            return now;
        }
        Instant last = Instant.ofEpochMilli(status.lastRun() == 0 ? status.createdAt() : status.lastRun());
        // Waiting for the clock to come back to the last run could leave the volumes without snapshots for years.
        return now.plus(TOLERATED_SKEW).isBefore(last) ? now : after(last);
    }

    /** Intervals are counted from 1970, so that an hourly run is on the hour and does not drift. */
    private Instant after(Instant time) {
        if (calendar == null) {
            return Instant.ofEpochSecond(
                    (Math.floorDiv(time.getEpochSecond(), plan.everySeconds()) + 1) * plan.everySeconds());
        }
        // The calendar is searched in local time without daylight saving. A time that the zone skips then runs an hour
        // later, and a time that it repeats runs once.
        ZoneId zone = plan.zone();
        ZonedDateTime local =
                time.atZone(zone).withZoneSameLocal(ZoneOffset.UTC).truncatedTo(ChronoUnit.MINUTES);
        Instant next;
        do {
            local = calendar.nextExecution(local).orElseThrow();
            next = local.toLocalDateTime().atZone(zone).toInstant();
        } while (!next.isAfter(time));
        return next;
    }

    /** The longest time between two of the coming runs. */
    public Duration longestGap(Instant now) {
        Duration longest = Duration.ZERO;
        Instant run = after(now);
        for (int count = 0; count < (calendar == null ? 1 : SAMPLED_RUNS); count++) {
            Instant next = after(run);
            longest = Collections.max(List.of(longest, Duration.between(run, next)));
            run = next;
        }
        return longest;
    }
}
