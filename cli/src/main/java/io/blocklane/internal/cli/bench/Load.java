package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Decides what a job asks for next, and when. */
final class Load {
    private static final double NANOS_PER_SECOND = 1e9;

    /** @param due when a rate limit wants it sent, from which its latency counts however late it goes out */
    record Next(Operation operation, long offset, int length, OptionalLong due) {}

    /** The requests of one operation. */
    private final class Series {
        final Operation operation;
        final BlockSizes sizes;
        final int rate;
        long position;
        long count;

        Series(Operation operation) {
            this.operation = operation;
            sizes = work.job().blockSizes(operation);
            rate = requireNonNull(work.job().rates().get(operation));
        }

        /** From the start of the run. */
        long due() {
            return rate == 0 ? 0 : (long) (count * NANOS_PER_SECOND / rate);
        }
    }

    private final Plan.Assignment work;
    private long startedAt;
    private final SplittableRandom random;
    private final List<Series> series;
    private final int alignment;
    private final @Nullable LongSupplier blocks;
    private int writesSinceFlush;

    Load(Plan.Assignment work, long startedAt) {
        this.work = work;
        this.startedAt = startedAt;
        random = new SplittableRandom(work.seed());
        series = work.job().operations().stream().map(Series::new).toList();
        alignment = work.job().sizes().min().orElseThrow();
        blocks =
                work.job().mode().isRandom() ? work.job().distribution().over(work.length() / alignment, random) : null;
    }

    /** Forgets how far the requests are behind their rate. */
    void restartSchedule(long now) {
        startedAt = now;
        series.forEach(one -> one.count = 0);
    }

    Next next(long now) {
        if (work.job().fsync() > 0 && writesSinceFlush == work.job().fsync()) {
            writesSinceFlush = 0;
            return new Next(Operation.SYNC, 0, 0, OptionalLong.empty());
        }
        Series chosen = choose(now - startedAt);
        writesSinceFlush += chosen.operation == Operation.READ ? 0 : 1;
        long at = blocks == null ? chosen.position : blocks.getAsLong() * alignment;
        int length = (int) Math.min(chosen.sizes.next(random), work.length() - at);
        chosen.position = (at + length) % work.length();
        OptionalLong due = chosen.rate == 0 ? OptionalLong.empty() : OptionalLong.of(startedAt + chosen.due());
        chosen.count++;
        return new Next(chosen.operation, work.start() + at, length, due);
    }

    /** As in fio, rate limits go before the mix. */
    private Series choose(long elapsed) {
        Series first = series.get(0);
        Series last = series.get(series.size() - 1);
        if (series.size() == 1 || (first.rate == 0 && last.rate == 0)) {
            return series.size() == 1
                            || random.nextInt(Values.PERCENT) < work.job().readPercent()
                    ? first
                    : last;
        }
        return (first.rate == 0 ? elapsed : first.due()) <= (last.rate == 0 ? elapsed : last.due()) ? first : last;
    }
}
