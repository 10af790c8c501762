package io.blocklane.internal.server.copy;

import io.blocklane.internal.server.common.Clock;
import io.blocklane.internal.server.volume.CopyProgress;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Keeps a copy to its rate limit, and tells how far it has come. One thread copies, and any thread may ask. */
public final class CopyMeter {
    /** How far a copy may fall behind its rate and still catch up afterwards. */
    private static final long SLACK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final double NANOS_PER_SECOND = 1e9;

    private final Clock clock;
    private final LongSupplier rate;
    private long bytes;
    private long total;
    private long startedAt;
    private long due;

    /** @param rate the limit in bytes a second, which may change during the copy */
    public CopyMeter(Clock clock, LongSupplier rate) {
        this.clock = clock;
        this.rate = rate;
        due = clock.nanoTime();
    }

    /** Notes how much is left to copy. */
    public synchronized void expect(long moreBytes) {
        startedAt = bytes == 0 ? clock.nanoTime() : startedAt;
        total = bytes + moreBytes;
    }

    /** Counts bytes that have been copied, and sleeps until the rate allows more. */
    public void advance(int copied) throws InterruptedIOException {
        synchronized (this) {
            bytes += copied;
        }
        long now = clock.nanoTime();
        due += Math.max(0, now - SLACK_NANOS - due) + (long) (copied * NANOS_PER_SECOND / rate.getAsLong());
        clock.sleep(Duration.ofNanos(due - now));
    }

    public synchronized CopyProgress progress() {
        long all = Math.max(total, bytes);
        double seconds = (clock.nanoTime() - startedAt) / NANOS_PER_SECOND;
        return new CopyProgress(bytes, all, bytes == 0 ? null : (long) (seconds * (all - bytes) / bytes));
    }
}
