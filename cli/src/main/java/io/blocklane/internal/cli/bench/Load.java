package io.blocklane.internal.cli.bench;

import java.util.List;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Decides what a job asks for next, and when. */
final class Load {
    /**
     * @param due when the rate limit schedules the request. Its latency counts from then, however late it is sent
     */
    record Next(Operation operation, long offset, int length, OptionalLong due) {}

    /** The requests of one operation. */
    private final class Series {
        final Operation operation;
        final BlockSizes sizes;
        final boolean limited;
        long position;
        /** When the next request is due, in nanoseconds from the start of the run. */
        double due;

        Series(Operation operation) {
            this.operation = operation;
            sizes = work.job().blockSizes(operation);
            limited = work.job().pacing().nanosFor(operation, 1) > 0;
            // A job that steps backwards starts from the end.
            int first = sizes.sizes().min().orElseThrow();
            position = first + work.job().stride() < 0 ? work.length() - first : 0;
        }
    }

    private final Plan.Assignment work;
    private long startedAt;
    private final SplittableRandom random;
    private final List<Series> series;
    private final int alignment;
    private final @Nullable LongSupplier blocks;
    private int writesSinceFlush;
    private long leftInRun;

    Load(Plan.Assignment work, long startedAt) {
        this.work = work;
        this.startedAt = startedAt;
        random = new SplittableRandom(work.seed());
        series = work.job().operations().stream().map(Series::new).toList();
        alignment = work.job().alignment() > 0
                ? work.job().alignment()
                : work.job().sizes().min().orElseThrow();
        blocks = work.job().mode().isRandom()
                ? work.job().distribution().over(Math.max(1, work.length() / alignment), random)
                : null;
    }

    /** Restarts the rate schedule, which discards any backlog. */
    void restartSchedule(long now) {
        startedAt = now;
        series.forEach(one -> one.due = 0);
    }

    Next next(long now) {
        if (work.job().fsync() > 0 && writesSinceFlush == work.job().fsync()) {
            writesSinceFlush = 0;
            return new Next(Operation.SYNC, 0, 0, OptionalLong.empty());
        }
        Series chosen = choose(now - startedAt);
        writesSinceFlush += chosen.operation == Operation.READ ? 0 : 1;
        long at = chosen.position;
        if (blocks != null && --leftInRun <= 0) {
            at = blocks.getAsLong() * alignment;
            leftInRun = work.job().stride();
        }
        int length = (int) Math.min(chosen.sizes.next(random), work.length() - at);
        chosen.position =
                Math.floorMod(at + length + (blocks == null ? work.job().stride() : 0), work.length());
        OptionalLong due = OptionalLong.empty();
        if (chosen.limited) {
            Pacing pacing = work.job().pacing();
            due = OptionalLong.of(startedAt + (long) chosen.due);
            chosen.due += pacing.nanosFor(chosen.operation, length) * (pacing.poisson() ? random.nextExponential() : 1);
        }
        return new Next(chosen.operation, work.start() + at, length, due);
    }

    /** As in fio, rate limits take precedence over the read/write mix. */
    private Series choose(long elapsed) {
        Series first = series.get(0);
        Series last = series.get(series.size() - 1);
        if (series.size() == 1 || (!first.limited && !last.limited)) {
            return series.size() == 1
                            || random.nextInt(Values.PERCENT) < work.job().readPercent()
                    ? first
                    : last;
        }
        return (first.limited ? first.due : elapsed) <= (last.limited ? last.due : elapsed) ? first : last;
    }
}
