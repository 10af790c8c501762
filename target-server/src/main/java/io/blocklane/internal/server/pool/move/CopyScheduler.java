package io.blocklane.internal.server.pool.move;

import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.copy.CopyMeter;
import io.blocklane.internal.server.pool.change.PoolChanges;
import io.blocklane.internal.server.pool.change.Settler;
import io.blocklane.internal.server.pool.change.Sweeper;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.state.SyncPoints;
import io.blocklane.internal.server.volume.CopyProgress;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts the work that the sets need, one task for each set at a time, and tries failed work again after a pause. One
 * thread calls {@link #startDueWork}, and any thread may ask for a set's progress.
 */
public final class CopyScheduler {
    private static final Logger LOG = LoggerFactory.getLogger(CopyScheduler.class);

    /** A set that keeps failing is tried at doubling intervals, up to this many stall times. */
    private static final int MAX_BACKOFF = 128;

    /** Each kind has its own limit, so that a long move does not delay the repair of a mirror. */
    private enum Kind {
        /** Deferred changes, and settling after a crash. */
        RECOVERY(4),
        /** A set that has too few current copies. */
        REPAIR(2),
        MOVE(1);

        final int limit;

        Kind(int limit) {
            this.limit = limit;
        }
    }

    private interface Work {
        void run(CopyMeter meter) throws IOException;
    }

    private record Need(Kind kind, Work work) {}

    private record Task(Kind kind, CopyMeter meter, CompletableFuture<?> ended) {}

    private record Setback(String problem, int backoff, long retryAt) {}

    private final PoolState state;
    private final Lock treeLock;
    private final Sweeper sweeper;
    private final PoolChanges changes;
    private final PoolOptions options;
    private final Runnable onTaskEnd;
    private final Map<Long, Task> tasks = new ConcurrentHashMap<>();
    private final Map<Long, Setback> setbacks = new ConcurrentHashMap<>();

    /** For each set whose round has no target now, whether that has lasted too long. */
    private final Map<Long, BooleanSupplier> targetIsOverdue = new HashMap<>();

    private volatile boolean stopping;

    public CopyScheduler(
            PoolState state,
            Lock treeLock,
            Sweeper sweeper,
            PoolChanges changes,
            PoolOptions options,
            Runnable onTaskEnd) {
        this.state = state;
        this.treeLock = treeLock;
        this.sweeper = sweeper;
        this.changes = changes;
        this.options = options;
        this.onTaskEnd = onTaskEnd;
    }

    public synchronized void startDueWork() {
        tasks.values().removeIf(task -> task.ended().isDone());
        targetIsOverdue
                .keySet()
                .removeIf(id -> state.layout().set(id).map(VolumeSet::round).isEmpty());
        for (VolumeSet set : state.layout().sets()) {
            Setback setback = setbacks.get(set.id());
            if (!stopping
                    && !tasks.containsKey(set.id())
                    && (setback == null || System.nanoTime() - setback.retryAt() >= 0)) {
                needOf(set).ifPresentOrElse(need -> startIfRoom(set.id(), need), () -> setbacks.remove(set.id()));
            }
        }
    }

    private Optional<Need> needOf(VolumeSet set) {
        long id = set.id();
        if (set.deferred().isEmpty()
                && state.isSettled(set)
                && set.current().size() == set.wanted().size()
                && set.current().containsAll(set.wanted())) {
            return Optional.empty();
        }
        List<OpenDrive> sources = state.working(set.current()).stream()
                .filter(OpenDrive::isResponsive)
                .toList();
        if (sources.isEmpty()) {
            return Optional.empty();
        }
        if (!set.deferred().isEmpty()) {
            return Optional.of(new Need(Kind.RECOVERY, meter -> changes.applyDeferred(id)));
        }
        if (!state.isSettled(set)) {
            return Optional.of(
                    new Need(Kind.RECOVERY, meter -> new Settler(state).settle(id, bytes -> requireRunning())));
        }
        if (state.withoutSurplus(set).current().size() < set.current().size()) {
            return Optional.of(new Need(Kind.RECOVERY, meter -> dropSurplus(id)));
        }
        VolumeSet.Round round = set.round();
        Optional<OpenDrive> target = state.working(set.wanted()).stream()
                .filter(drive -> !set.current().contains(drive.id()) && drive.isDependable())
                .max(Comparator.comparing(
                        drive -> round != null && round.target().equals(drive.id())));
        if (target.isEmpty()) {
            // The round keeps deleted snapshots and overwritten blocks, so it waits for its target only so long.
            return round != null
                            && targetIsOverdue
                                    .computeIfAbsent(
                                            id,
                                            unused -> Waits.after(
                                                    options.stallTime().multipliedBy(MAX_BACKOFF)))
                                    .getAsBoolean()
                    ? Optional.of(new Need(Kind.RECOVERY, meter -> endRound(id)))
                    : Optional.empty();
        }
        targetIsOverdue.remove(id);
        OpenDrive source = sources.stream()
                .max(Comparator.comparing((OpenDrive drive) ->
                                round != null && round.source().equals(drive.id()))
                        .thenComparing(drive ->
                                set.baselineOf(target.get().id()).sequences().containsKey(drive.id())))
                .orElseThrow();
        return Optional.of(new Need(
                set.current().size() < set.wanted().size() ? Kind.REPAIR : Kind.MOVE,
                meter -> catchUp(
                        new CopyContext(state, treeLock, sweeper, id, source, target.get(), meter, () -> stopping))));
    }

    private void requireRunning() throws IOException {
        if (stopping) {
            throw new CopyContext.ObsoleteException();
        }
    }

    private void dropSurplus(long id) throws IOException {
        treeLock.lock();
        try {
            state.update(layout -> layout.with(
                    layout.set(id).map(state::withoutSurplus).stream().toList()));
            sweeper.sweep(0);
        } finally {
            treeLock.unlock();
        }
    }

    private void endRound(long id) throws IOException {
        state.edit(id, editor -> editor.setRound(null));
        sweeper.sweep(0);
    }

    private void catchUp(CopyContext copy) throws IOException {
        try {
            new CatchUp(copy, options.cursorInterval()).run();
        } catch (IOException e) {
            // Unless the drives are at fault, the cause may be a damaged block or a lack of space. The frozen
            // volumes would keep a block that a host overwrites, and space that a deletion should free.
            if (!(e instanceof CopyContext.ObsoleteException)
                    && state.records().doubt() == null
                    && Stream.of(copy.source(), copy.target())
                            .allMatch(drive -> drive.isDependable() && !drive.isSlow())) {
                endRound(copy.setId());
            }
            throw e;
        }
        LOG.info(
                "Drive {} has a current copy from drive {}, for which {} were copied",
                state.layout().nameOf(copy.target().id()),
                state.layout().nameOf(copy.source().id()),
                Sizes.format(copy.meter().progress().bytes()));
        sweeper.sweep(0);
        // Otherwise all that was just copied would count as changed, if a drive dropped out now.
        new SyncPoints(state).record(false);
    }

    private void startIfRoom(long id, Need need) {
        if (tasks.values().stream().filter(task -> task.kind() == need.kind()).count() >= need.kind().limit) {
            return;
        }
        CopyMeter meter = new CopyMeter(
                SystemClock.INSTANCE,
                () -> state.layout().set(id).map(VolumeSet::rate).orElse(VolumeSet.DEFAULT_RATE));
        CompletableFuture<Boolean> ended = Detached.start(() -> run(id, need.work(), meter));
        tasks.put(id, new Task(need.kind(), meter, ended));
        var unused = ended.thenRun(onTaskEnd);
    }

    private boolean run(long id, Work work, CopyMeter meter) {
        try {
            work.run(meter);
            setbacks.remove(id);
        } catch (CopyContext.ObsoleteException e) {
            setbacks.remove(id);
        } catch (IOException | RuntimeException e) {
            String problem = String.valueOf(e.getMessage());
            Setback last = setbacks.get(id);
            if (!stopping && (last == null || !last.problem().equals(problem))) {
                LOG.warn(
                        "A copy between drives has failed, and will be tried again: {}",
                        problem,
                        e instanceof IOException ? null : e);
            }
            int backoff = last == null ? 1 : Math.min(MAX_BACKOFF, 2 * last.backoff());
            setbacks.put(
                    id,
                    new Setback(
                            problem,
                            backoff,
                            System.nanoTime() + options.stallTime().toNanos() * backoff));
        }
        return true;
    }

    /** Has all work that has failed tried again at once, because something has changed. */
    public void forgetSetbacks() {
        setbacks.clear();
    }

    public @Nullable CopyProgress progressOf(long set) {
        Task task = tasks.get(set);
        return task == null || task.kind() == Kind.RECOVERY
                ? null
                : task.meter().progress();
    }

    public @Nullable String problemOf(long set) {
        Setback setback = setbacks.get(set);
        return setback == null || tasks.containsKey(set) ? null : setback.problem();
    }

    /** Starts no more tasks, and returns those that have yet to notice that they should end. */
    public synchronized List<CompletableFuture<?>> stop() {
        stopping = true;
        return tasks.values().stream().<CompletableFuture<?>>map(Task::ended).toList();
    }
}
