package io.blocklane.internal.server.export;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;

/** The server's lanes, and which of them are in use. This class is thread-safe. */
public final class Lanes {
    /** A lane counts as in use for this long after its last command. */
    private static final long ACTIVE_NANOS = TimeUnit.SECONDS.toNanos(1);
    /** A lane's time of last use is updated at most this often, because all poller threads share it. */
    private static final long RESOLUTION_NANOS = ACTIVE_NANOS / 10;

    private final List<Lane> lanes;
    private final AtomicLongArray lastUsed;
    private final LongSupplier nanoTime;

    /** @param lanes must include the lane named {@link Lane#DEFAULT} */
    public Lanes(List<Lane> lanes) {
        this(lanes, System::nanoTime);
    }

    Lanes(List<Lane> lanes, LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        this.lanes = List.copyOf(lanes);
        lastUsed = new AtomicLongArray(LongStream.generate(() -> nanoTime.getAsLong() - ACTIVE_NANOS)
                .limit(lanes.size())
                .toArray());
    }

    public List<Lane> all() {
        return lanes;
    }

    public Lane standard() {
        return find(Lane.DEFAULT).orElseThrow();
    }

    Optional<Lane> find(String name) {
        return lanes.stream().filter(lane -> lane.name().equals(name)).findAny();
    }

    /**
     * Notes that the lane has work. Returns the greatest weight among the other lanes in use, or 0 if there are none.
     */
    int use(Lane lane) {
        if (lanes.size() == 1) {
            return 0;
        }
        long now = nanoTime.getAsLong();
        int heaviest = 0;
        for (int i = 0; i < lanes.size(); i++) {
            long age = now - lastUsed.get(i);
            if (!lanes.get(i).equals(lane)) {
                heaviest = Math.max(heaviest, age < ACTIVE_NANOS ? lanes.get(i).weight() : 0);
            } else if (age > RESOLUTION_NANOS) {
                lastUsed.set(i, now);
            }
        }
        return heaviest;
    }
}
