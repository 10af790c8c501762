package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.ScrubRecord;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts a scrub when the last one to finish is old enough, whoever started that. Each node of a cluster scrubs its own replicas. */
public final class ScrubSchedule {
    private static final Logger LOG = LoggerFactory.getLogger(ScrubSchedule.class);

    /** Hosts come back after a restart and find the caches cold, so no scrub competes with them at first. */
    private static final Duration QUIET_START = Duration.ofMinutes(10);

    /** A scrub that has failed, or that an administrator has stopped, is started again after this long. */
    private static final Duration RETRY = Duration.ofDays(1);

    private final Catalog catalog;
    private final Scrubber scrubber;
    private final InstantSource clock;
    private final Duration interval;
    private final BooleanSupplier mayRecord;
    private final Instant startedAt;
    private @Nullable Instant attemptedAt;
    private volatile @Nullable Instant finishedAt;
    private @Nullable Instant recorded;
    private volatile boolean attempting;

    /**
     * @param interval zero for no scrubs but an administrator's
     * @param mayRecord whether every node of a cluster can read a {@link ScrubRecord}
     */
    ScrubSchedule(Catalog catalog, Volumes store, InstantSource clock, Duration interval, BooleanSupplier mayRecord) {
        this.catalog = catalog;
        scrubber = new Scrubber(catalog::state, store, this::noteFinished);
        this.clock = clock;
        this.interval = interval;
        this.mayRecord = mayRecord;
        startedAt = clock.instant();
    }

    Scrubber scrubber() {
        return scrubber;
    }

    /** The scrubber's thread calls this. */
    private void noteFinished() {
        finishedAt = clock.instant();
        attempting = false;
    }

    /** Does what is due by the clock. The server calls this every few seconds. */
    public synchronized void tick() {
        if (!mayRecord.getAsBoolean()) {
            return;
        }
        Instant now = clock.instant();
        Instant finished = finishedAt;
        try {
            if (finished != null && !finished.equals(recorded)) {
                put(new ScrubRecord(finished.toEpochMilli(), true));
                recorded = finished;
            }
            if (!interval.isZero() && isFurtherThan(QUIET_START, startedAt, now)) {
                startIfDue(now);
            }
        } catch (IOException e) {
            LOG.debug("The time of the last scrub is not recorded yet: {}", e.getMessage());
        }
    }

    private void startIfDue(Instant now) throws IOException {
        Optional<ScrubRecord> last = last();
        if (last.isEmpty()) {
            put(new ScrubRecord(now.toEpochMilli(), false));
        } else if (isFurtherThan(interval, Instant.ofEpochMilli(last.get().time()), now)
                && (attemptedAt == null || isFurtherThan(RETRY, attemptedAt, now))
                && scrubber.status().state() != Api.ScrubState.RUNNING) {
            LOG.info("Starting the scheduled scrub");
            attemptedAt = now;
            attempting = true;
            var unused = scrubber.start(new Api.NewScrub(null));
        }
    }

    /** In either direction, so that a clock which is set back by years does not put the scrubs off for years. */
    private static boolean isFurtherThan(Duration distance, Instant one, Instant other) {
        return Duration.between(one, other).abs().compareTo(distance) >= 0;
    }

    private void put(ScrubRecord record) throws IOException {
        catalog.apply(new ScrubRecord.Put(catalog.nodeNumber(), record));
    }

    /** When the last scrub finished or, before the first, when the wait for it began. */
    long waitingSince() {
        return last().map(ScrubRecord::time).orElse(startedAt.toEpochMilli());
    }

    private Optional<ScrubRecord> last() {
        return Optional.ofNullable(catalog.state().scrubs().get(Integer.toString(catalog.nodeNumber())));
    }

    Duration interval() {
        return interval;
    }

    /** Whether a scrub that this started has failed, and none has finished since. */
    boolean hasFailed() {
        return attempting && scrubber.status().state() == Api.ScrubState.FAILED;
    }
}
