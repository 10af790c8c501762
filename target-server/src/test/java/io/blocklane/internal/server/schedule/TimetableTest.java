package io.blocklane.internal.server.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Retention;
import io.blocklane.internal.server.catalog.Schedule;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TimetableTest {
    private static Timetable of(long everySeconds, String cron, String zone) {
        return new Timetable(new Schedule.Plan(
                List.of("disk"), Map.of(), everySeconds, cron, zone, Retention.ofLast(1), 0, null, false));
    }

    private static Instant next(Timetable timetable, String lastRun, String now) {
        return timetable.nextRun(
                new Schedule.Status(0, Instant.parse(lastRun).toEpochMilli(), null, null), Instant.parse(now));
    }

    @ParameterizedTest
    @CsvSource({
        "30 2 * * *, 2027-03-27T01:30:00Z, 2027-03-28T01:30:00Z", // Berlin has no 02:30 on that day
        "30 2 * * *, 2027-03-28T01:30:00Z, 2027-03-29T00:30:00Z",
        "30 2 * * *, 2027-10-30T00:30:00Z, 2027-10-31T00:30:00Z", // and has two on this one
        "30 2 * * *, 2027-10-31T00:30:00.250Z, 2027-11-01T01:30:00Z",
        "30 2 * * *, 2027-10-31T01:10:00Z, 2027-11-01T01:30:00Z",
        "0 0 * * Mon-FRI, 2027-01-01T12:00:00Z, 2027-01-03T23:00:00Z",
        "0 0 29 2 *, 2027-01-01T00:00:00Z, 2028-02-28T23:00:00Z"
    })
    void aCalendarRunsOnceForEachOfItsTimes(String cron, String lastRun, Instant expected) {
        assertThat(next(of(0, cron, "Europe/Berlin"), lastRun, lastRun)).isEqualTo(expected);
    }

    @Test
    void anIntervalKeepsToTheHourAndARunIsDueAfterTheClockIsSetBack() {
        Timetable hourly = of(3600, null, "UTC");
        assertThat(next(hourly, "2027-01-01T10:59:00Z", "2027-01-01T10:57:00Z")).isEqualTo("2027-01-01T11:00:00Z");
        assertThat(next(hourly, "2037-01-01T10:00:00Z", "2027-01-01T10:20:00Z")).isEqualTo("2027-01-01T10:20:00Z");
        assertThat(of(0, "0 9-17 * * mon-fri", "UTC").longestGap(Instant.EPOCH)).hasHours(64);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "daily", "0 0 30 2 *", "61 * * * *", "* * * * * *", "*/0 * * * *"})
    void aCalendarThatNeverComesRoundIsRefused(String cron) {
        assertThatThrownBy(() -> of(0, cron, "UTC"))
                .isInstanceOf(CatalogException.class)
                .hasMessageContaining("as in a crontab");
    }
}
