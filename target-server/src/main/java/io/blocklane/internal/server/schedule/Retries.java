package io.blocklane.internal.server.schedule;

import io.blocklane.internal.server.catalog.Schedule;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/** Keeps a schedule that has failed from trying again at once. The wait ends early when the schedule runs or is changed. */
final class Retries {
    static final Duration DELAY = Duration.ofMinutes(1);

    private record Failure(Schedule.Plan plan, long lastRun, Instant at) {}

    private final Map<String, Failure> failures = new HashMap<>();

    void noteFailure(Schedule schedule, Instant now) {
        failures.values().removeIf(failure -> !isRecent(failure, now));
        failures.put(
                schedule.id(), new Failure(schedule.plan(), schedule.status().lastRun(), now));
    }

    boolean mustWait(Schedule schedule, Instant now) {
        Failure failure = failures.get(schedule.id());
        return failure != null
                && isRecent(failure, now)
                && failure.plan.equals(schedule.plan())
                && failure.lastRun == schedule.status().lastRun();
    }

    private static boolean isRecent(Failure failure, Instant now) {
        return Duration.between(failure.at, now).abs().compareTo(DELAY) < 0;
    }
}
