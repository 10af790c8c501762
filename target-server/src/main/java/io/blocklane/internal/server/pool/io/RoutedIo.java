package io.blocklane.internal.server.pool.io;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.DriveVolume;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.volume.Completions;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes one request to the copies of its volume, with one <em>leg</em> for each copy.
 *
 * <p>A read goes to the least busy copy. A change locks its blocks, goes to all copies at once, and is acknowledged when
 * each of them has it or is recorded as outdated. None of that blocks or allocates. Whatever is unusual continues on a
 * thread that may wait, with the request's blocks locked.
 */
final class RoutedIo extends RangeLocks.Holder {
    private static final Logger LOG = LoggerFactory.getLogger(RoutedIo.class);

    /** Within this distance of the space limit, each write is checked against it. */
    private static final long NEAR_LIMIT_BYTES = 64 << 20;

    /** After this long the write goes ahead unchecked, because only requests that are sent show that a drive hangs. */
    private static final Duration GROWTH_LOOKUP_TIME = Duration.ofSeconds(1);

    /** For the steps that wait for drives. */
    private static final Executor SLOW_PATH = Detached.queue("pool-slow-path", 8);

    /** For the steps that wait only for the pool's records. They must not queue behind a wait for a hung drive. */
    private static final Executor FAILURES = Detached.queue("pool-failures", 1);

    private interface Step {
        void run() throws IOException;
    }

    private final VolumeIo io;
    private final List<VolumeIo> legs = new ArrayList<>();
    private final AtomicInteger unfinishedLegs = new AtomicInteger();
    private @Nullable PooledVolume volume;
    private Route.@Nullable Copies route;
    private boolean locked;
    private boolean counted;

    /** Whether a copy has failed the read, which then has to look at all copies. */
    private boolean readHasFailed;

    private RoutedIo(VolumeIo io) {
        this.io = io;
        for (int i = 0; i < Route.Copies.MAX; i++) {
            legs.add(new VolumeIo(new BufferSlice(io.data().buffer()), this::legEnded));
        }
    }

    static void submit(PooledVolume volume, VolumeIo io) {
        RoutedIo routed = io.routingState(RoutedIo.class, RoutedIo::new);
        routed.volume = volume;
        if (routed.isChange()) {
            routed.lock();
        } else {
            routed.readHasFailed = false;
            routed.read();
        }
    }

    private boolean isChange() {
        return io.op() != Op.READ && io.op() != Op.FIND_EXTENT;
    }

    private PooledVolume volume() {
        return requireNonNull(volume);
    }

    private Route.Copies route() {
        return requireNonNull(route);
    }

    /** Takes the volume's route, and returns whether it has a copy that can serve. */
    private boolean takeRoute() {
        route = volume().route() instanceof Route.Copies copies ? copies : null;
        return route != null && route.lead() >= 0;
    }

    private void lock() {
        locked = true;
        cover(io.offset(), io.length());
        volume().locks.acquire(this);
    }

    private void read() {
        if (!takeRoute()) {
            end(Status.UNAVAILABLE);
        } else if ((!route().settled() && io.op() == Op.READ) || maySeeChangeInFlight()) {
            lock();
        } else {
            readOneCopy();
        }
    }

    /** Such a change may be on one copy only, and would be undone if that copy's drive failed. */
    private boolean maySeeChangeInFlight() {
        return io.op() == Op.READ && !locked && volume().changes.mayOverlap(io);
    }

    private void readOneCopy() {
        int lead = Math.max(0, route().lead());
        Route.Copy chosen = route().copies().get(io.op() == Op.READ && !route().differs() ? leastBusy(lead) : lead);
        unfinishedLegs.set(1);
        start(prepareLeg(0, chosen), chosen);
    }

    private int leastBusy(int lead) {
        int best = lead;
        for (int i = lead + 1; i < route().current(); i++) {
            if (route().copies().get(i).isReady() && loadOf(i) < loadOf(best)) {
                best = i;
            }
        }
        return best;
    }

    private int loadOf(int index) {
        DriveVolume copy = route().copies().get(index).volume();
        return copy == null ? Integer.MAX_VALUE : copy.drive().load();
    }

    private VolumeIo prepareLeg(int index, Route.Copy copy) {
        VolumeIo leg = legs.get(index);
        leg.data().moveTo(io.data().start(), io.dataBytes());
        return leg.prepareLike(io, copy.volume() == null ? volume() : copy.volume());
    }

    private static void start(VolumeIo leg, Route.Copy copy) {
        if (copy.volume() == null) {
            leg.complete(Status.UNAVAILABLE);
        } else {
            copy.volume().submit(leg);
        }
    }

    @Override
    void granted() {
        if (!takeRoute() || (isChange() && !route().takesChanges())) {
            // Ending here would grant the next lock, and so on down a long queue, all on one stack.
            FAILURES.execute(() -> end(Status.UNAVAILABLE));
        } else if (!isChange() && route().settled() && !readHasFailed) {
            readOneCopy();
        } else if (!isChange()) {
            readAllCopies();
        } else if (readsOldContentOfMirror() || isNearLimit()) {
            continueOn(SLOW_PATH, this::checkAndChange);
        } else {
            change();
        }
    }

    private void readAllCopies() {
        continueOn(
                SLOW_PATH,
                () -> end(CopyReconciler.ofThisThread().read(volume(), io.offset(), io.length(), io.data())));
    }

    /** Copies that decide a comparison or an OR by themselves could come to different results. */
    private boolean readsOldContentOfMirror() {
        return route().copies().size() > 1
                && (io.op() == Op.COMPARE_AND_WRITE || (io.op() == Op.OR && !route().settled()));
    }

    private boolean isNearLimit() {
        return io.dataBytes() > 0 && route().mirrors().roomUnderLimit() < NEAR_LIMIT_BYTES;
    }

    private void checkAndChange() throws IOException {
        Status status = isNearLimit() && exceedsLimit() ? Status.NO_SPACE : Status.OK;
        if (status == Status.OK && readsOldContentOfMirror()) {
            status = CopyReconciler.ofThisThread().checkOldContent(volume(), io);
        }
        if (status == Status.OK) {
            change();
        } else {
            end(status);
        }
    }

    /** At the space limit, a volume can still overwrite blocks that it does not share, and write zeros. */
    private boolean exceedsLimit() throws IOException {
        DriveVolume lead = route().copies().get(Math.max(0, route().lead())).volume();
        if (lead == null || (io.op() == Op.WRITE && io.data().isZero(0, io.length()))) {
            return false;
        }
        long id = route().spec().id();
        long offset = io.offset();
        int length = io.length();
        CompletableFuture<Long> lookup =
                lead.drive().start(store -> store.replicaAccess().growthFromWrite(id, offset, length));
        Waits.forAll(List.of(lookup), Waits.after(GROWTH_LOOKUP_TIME));
        long growth = Waits.hasSucceeded(lookup) ? lookup.join() : 0;
        return growth > 0
                && growth * route().copies().size() > route().mirrors().roomUnderLimit();
    }

    private void change() {
        List<Route.Copy> copies = route().copies();
        counted = route().current() > 1;
        if (counted) {
            volume().changes.add(io, 1);
        }
        // The request may end, and be reused, within the last of these calls.
        unfinishedLegs.set(copies.size());
        for (int i = 0; i < copies.size(); i++) {
            VolumeIo leg = prepareLeg(i, copies.get(i));
            if (io.op() == Op.COMPARE_AND_WRITE && copies.size() > 1) {
                leg.becomeItsWrite();
            }
            start(leg, copies.get(i));
        }
    }

    private void legEnded() {
        if (unfinishedLegs.decrementAndGet() > 0) {
            return;
        }
        io.takeFindingsOf(legs.get(0));
        if (!isChange()) {
            readEnded(legs.get(0).status());
        } else if (countLegs(Status.OK) == route().copies().size()) {
            end(Status.OK);
        } else if (route().copies().size() == 1) {
            FAILURES.execute(() -> end(legs.get(0).status()));
        } else if (countLegs(Status.DAMAGED) > 0 && io.dataBytes() > 0) {
            continueOn(SLOW_PATH, this::healOrExclude);
        } else {
            continueOn(FAILURES, () -> exclude(failedDrives()));
        }
    }

    @SuppressWarnings("ReferenceEquality") // any new route is worth a try
    private void readEnded(Status status) {
        if (status == Status.OK && maySeeChangeInFlight()) {
            lock();
        } else if (status == Status.OK) {
            end(status);
        } else if (locked) {
            readAllCopies();
        } else if (status == Status.UNAVAILABLE && volume().route() != route) {
            read();
        } else if (route().current() > 1 && io.op() == Op.READ) {
            readHasFailed = true;
            lock();
        } else if (route().current() > 1) {
            // Nothing is lost by telling a host that a hole may hold data.
            io.setExtent(new VolumeIo.Extent(io.length(), false));
            end(Status.OK);
        } else {
            end(status);
        }
    }

    private int countLegs(Status status) {
        int count = 0;
        for (int i = 0; i < route().copies().size(); i++) {
            count += legs.get(i).status() == status ? 1 : 0;
        }
        return count;
    }

    private Set<String> drivesWhere(IntPredicate test) {
        return IntStream.range(0, route().copies().size())
                .filter(test)
                .mapToObj(i -> route().copies().get(i).drive())
                .collect(Collectors.toSet());
    }

    private Set<String> failedDrives() {
        return drivesWhere(i -> legs.get(i).status() != Status.OK);
    }

    /** A copy cannot merge part of a block into a damaged one. It gets the whole blocks from a copy that could. */
    private void healOrExclude() throws IOException {
        Set<String> failed = new HashSet<>(failedDrives());
        Set<String> sources =
                drivesWhere(i -> i < route().current() && legs.get(i).status() == Status.OK);
        if (!sources.isEmpty()
                && CopyReconciler.ofThisThread().spread(volume(), io.offset(), io.length(), sources) == Status.OK) {
            failed.removeAll(drivesWhere(i -> legs.get(i).status() == Status.DAMAGED));
        }
        exclude(failed);
    }

    private void exclude(Set<String> failed) throws IOException {
        if (volume().route() instanceof Route.Gone) {
            end(Status.UNAVAILABLE);
        } else if (route().mirrors().exclude(route().set(), failed)) {
            end(Status.OK);
        } else {
            route().mirrors().unsettle(route().set());
            end(IntStream.range(0, route().current())
                    .mapToObj(i -> legs.get(i).status())
                    .filter(status -> status != Status.OK && status != Status.UNAVAILABLE)
                    .findFirst()
                    .orElse(Status.UNAVAILABLE));
        }
    }

    /** The step must not throw once it has ended the request or started its legs. */
    private void continueOn(Executor threads, Step step) {
        threads.execute(() -> {
            try {
                step.run();
            } catch (IOException | RuntimeException e) {
                if (e instanceof RuntimeException) {
                    LOG.error("A request has failed unexpectedly", e);
                }
                if (isChange()) {
                    route().mirrors().unsettle(route().set());
                }
                end(Status.UNAVAILABLE);
            }
        });
    }

    private void end(Status status) {
        if (counted) {
            counted = false;
            volume().changes.add(io, -1);
        }
        if (locked) {
            locked = false;
            volume().locks.release(this);
        }
        Completions.complete(io, status);
    }
}
