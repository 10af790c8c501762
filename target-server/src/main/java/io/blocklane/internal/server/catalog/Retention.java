package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.HashSet;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/**
 * Which of a schedule's snapshots or backups are kept: the {@code last} ones, and the newest of each of the last so many
 * hours, days, weeks and months. Only periods that have one count. So nothing expires by the passing of time alone, and
 * neither downtime nor a wrong clock can empty a tier.
 */
public record Retention(
        @JsonProperty("last") int last,
        @JsonProperty("hourly") int hourly,
        @JsonProperty("daily") int daily,
        @JsonProperty("weekly") int weekly,
        @JsonProperty("monthly") int monthly) {
    /** This leaves a volume room for the snapshots that are yet to be pruned, and for some of an administrator's. */
    static final int MAX_KEPT = 1000;

    public static Retention ofLast(int count) {
        return new Retention(count, 0, 0, 0, 0);
    }

    void check() {
        IntSummaryStatistics counts =
                IntStream.of(last, hourly, daily, weekly, monthly).summaryStatistics();
        if (counts.getMin() < 0 || counts.getSum() < 1 || counts.getSum() > MAX_KEPT) {
            throw CatalogException.invalid(
                    "say how many snapshots to keep, as with --keep 24 or --keep-daily 7: from 1 to " + MAX_KEPT
                            + " in all");
        }
    }

    /**
     * Returns the items that are not kept. The newest one always is.
     *
     * @param oldestFirst in the order in which they were made, which differs from that of their times if the clock has jumped
     */
    public <T> List<T> expired(List<T> oldestFirst, ToLongFunction<T> takenAt, ZoneId zone) {
        List<ZonedDateTime> times = oldestFirst.stream()
                .map(item -> Instant.ofEpochMilli(takenAt.applyAsLong(item)).atZone(zone))
                .toList();
        BitSet kept = new BitSet();
        kept.set(Math.max(0, times.size() - last), times.size());
        keepNewestOfEach(hourly, time -> time.truncatedTo(ChronoUnit.HOURS), times, kept);
        keepNewestOfEach(daily, ZonedDateTime::toLocalDate, times, kept);
        keepNewestOfEach(weekly, time -> time.toLocalDate().with(DayOfWeek.MONDAY), times, kept);
        keepNewestOfEach(monthly, YearMonth::from, times, kept);
        return IntStream.range(0, times.size())
                .filter(index -> !kept.get(index))
                .mapToObj(oldestFirst::get)
                .toList();
    }

    private static <P> void keepNewestOfEach(
            int periods, Function<ZonedDateTime, P> periodOf, List<ZonedDateTime> times, BitSet kept) {
        Set<P> seen = new HashSet<>();
        for (int index = times.size() - 1; index >= 0 && seen.size() < periods; index--) {
            if (seen.add(periodOf.apply(times.get(index)))) {
                kept.set(index);
            }
        }
    }
}
