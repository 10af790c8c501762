package io.blocklane.internal.server.pool.io;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongFunction;

/** Keeps one {@link PooledVolume} for each volume in use, and gives each its current route. This class is thread-safe. */
public final class Router {
    private static final Duration POLL = Duration.ofMillis(1);

    private final Map<Long, PooledVolume> volumes = new HashMap<>();
    private final LongAdder directBegun = new LongAdder();
    private final LongAdder directEnded = new LongAdder();
    private final Runnable endDirect = directEnded::increment;
    private LongFunction<Optional<Route>> routes = id -> Optional.empty();

    /** @param source gives a volume's route, or nothing if there is no such volume. It must not block */
    public synchronized void routeBy(LongFunction<Optional<Route>> source) {
        routes = source;
        refresh();
    }

    public synchronized Optional<PooledVolume> find(long id) {
        return Optional.ofNullable(volumes.computeIfAbsent(
                id,
                unused -> routes.apply(id)
                        .map(route -> new PooledVolume(this, route))
                        .orElse(null)));
    }

    public synchronized void refresh() {
        for (long id : List.copyOf(volumes.keySet())) {
            routes.apply(id).ifPresentOrElse(requireNonNull(volumes.get(id))::reroute, () -> retire(id));
        }
    }

    /** Ends the volume's present instance, so that a request that was meant for its old content fails. */
    public synchronized void retire(long id) {
        PooledVolume volume = volumes.remove(id);
        if (volume != null) {
            volume.reroute(new Route.Gone(volume.spec()));
        }
    }

    /** The request is counted before its route is read, so {@link #awaitDirectRequests} cannot miss it. */
    boolean trySubmitDirectly(PooledVolume volume, VolumeIo io) {
        directBegun.increment();
        if (volume.route() instanceof Route.Direct direct) {
            io.forwardTo(direct.stored(), endDirect);
            return true;
        }
        directEnded.increment();
        return false;
    }

    /** Once no route is direct any more, waits for the requests that hold no lock because they took such a route. */
    public void awaitDirectRequests() throws InterruptedIOException {
        for (long ended = directEnded.sum(); ended != directBegun.sum(); ended = directEnded.sum()) {
            SystemClock.INSTANCE.sleep(POLL);
        }
    }
}
