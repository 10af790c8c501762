package io.blocklane.internal.server.pool.change;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.records.VolumeSetEditor;
import io.blocklane.internal.server.pool.state.Pause;
import io.blocklane.internal.server.pool.state.Placer;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.StoreChange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies {@link StoreChange}s to a pool. The affected volumes are paused, the change is made in the store of each
 * current copy, and then it is recorded in the layout. So all copies, and all volumes of one snapshot, have it at the
 * same moment. The catalog's intent repeats a change that a crash interrupts.
 *
 * <p>A copy that misses the change becomes outdated. If a set's last copy goes offline just then, the change is deferred
 * until it returns, so that it does not hold up the changes to other volumes.
 */
public final class PoolChanges {
    private static final Logger LOG = LoggerFactory.getLogger(PoolChanges.class);

    private final PoolState state;
    private final Lock treeLock;
    private final Sweeper sweeper;

    /** @param treeLock held by whoever changes the snapshot trees of current copies */
    public PoolChanges(PoolState state, Lock treeLock, Sweeper sweeper) {
        this.state = state;
        this.treeLock = treeLock;
        this.sweeper = sweeper;
    }

    /** Refuses a change that needs a drive which is down. */
    public void requireAvailable(StoreChange change) {
        PoolLayout layout = state.layout();
        List<Long> origins = SetChange.originsOf(change);
        if (change instanceof StoreChange.Create create) {
            DriveChoice choice = Objects.requireNonNullElse(create.drives(), DriveChoice.ANY);
            var unused = new Placer(state, layout).choose(choice);
            origins = List.of(choice.beside());
        }
        for (VolumeSet set : layout.setsOf(origins)) {
            if (!state.isOnline(set) || state.working(set.current()).stream().allMatch(OpenDrive::isStalled)) {
                throw CatalogException.conflict(
                        "the volume's data is on drive " + String.join(" and ", layout.namesOf(set.current()))
                                + ", which is not online: see `blocklane drive list`");
            }
        }
    }

    public void apply(StoreChange change) throws IOException {
        if (change instanceof StoreChange.Delete delete) {
            delete(delete);
            return;
        }
        for (long origin : SetChange.originsOf(change)) {
            try {
                new Settler(state)
                        .settle(state.layout().setOf(origin).map(VolumeSet::id).orElse(0L), bytes -> {});
            } catch (IOException e) {
                LOG.debug("The change goes to one copy only, because the copies may still differ: {}", e.getMessage());
            }
        }
        treeLock.lock();
        try {
            state.requireCertain();
            run(SetChange.split(change, state.layout(), () -> new Placer(state, state.layout())), false);
        } finally {
            treeLock.unlock();
        }
    }

    private void delete(StoreChange.Delete delete) throws IOException {
        treeLock.lock();
        try {
            state.update(layout -> layout.with(layout.setsOf(delete.ids()).stream()
                    .map(set -> set.edit(editor -> delete.ids().forEach(editor::removeMember)))
                    .toList()));
            sweeper.sweep(delete.owningVolume());
        } finally {
            treeLock.unlock();
        }
    }

    /** Applies the changes that were deferred for a set, once one of its drives has returned. */
    public void applyDeferred(long id) throws IOException {
        treeLock.lock();
        try {
            for (VolumeSet set = state.layout().set(id).orElse(null);
                    set != null
                            && !set.deferred().isEmpty()
                            && !state.working(set.current()).isEmpty();
                    set = state.layout().set(id).orElse(null)) {
                state.requireCertain();
                run(List.of(new SetChange(set, set.deferred().get(0))), true);
            }
        } finally {
            treeLock.unlock();
        }
    }

    private void run(List<SetChange> parts, boolean wereDeferred) throws IOException {
        // The copy would lack what the change creates. It catches up, and joins again.
        parts.forEach(part -> state.endJoining(part.set().id()));
        BooleanSupplier holdsUpOthers = () -> parts.size() > 1 && parts.stream().anyMatch(this::waitsForStalledDrive);
        if (holdsUpOthers.getAsBoolean()) {
            throw new IOException("a drive does not answer: see `blocklane drive list`");
        }
        try (Pause pause = Pause.of(
                state.router(),
                parts.stream().flatMap(part -> part.volumesToPause().stream()).toList(),
                holdsUpOthers)) {
            Map<OpenDrive, List<SetChange>> byDrive = new HashMap<>();
            for (SetChange part : parts) {
                drivesFor(part, wereDeferred)
                        .forEach(drive -> byDrive.computeIfAbsent(drive, unused -> new ArrayList<>())
                                .add(part));
            }
            Map<OpenDrive, CompletableFuture<Boolean>> results = new HashMap<>();
            byDrive.forEach((drive, own) -> results.put(drive, drive.start(store -> applyInStore(store, own))));
            // A slow drive is given up for the sake of another that has finished, or of the other volumes.
            Waits.forAll(
                    results.values(),
                    () -> results.entrySet().stream()
                            .allMatch(result -> result.getValue().isDone()
                                    || result.getKey().isLost()
                                    || (result.getKey().isSlow()
                                            && results.values().stream().anyMatch(Waits::hasSucceeded))));
            results.forEach(OpenDrive::giveUp);
            record(parts, wereDeferred, byDrive, results);
        } catch (IOException e) {
            parts.forEach(part -> state.unsettle(part.set().id()));
            throw e;
        }
    }

    private VolumeSet latest(SetChange part) {
        return state.layout().set(part.set().id()).orElse(part.set());
    }

    private boolean waitsForStalledDrive(SetChange part) {
        List<OpenDrive> drives = state.working(latest(part).current());
        return !drives.isEmpty() && drives.stream().noneMatch(OpenDrive::isDependable);
    }

    /** Copies that may differ would give one snapshot two contents, so only the first of them takes part. */
    private List<OpenDrive> drivesFor(SetChange part, boolean wasDeferred) {
        VolumeSet set = latest(part);
        if (!wasDeferred && !set.deferred().isEmpty()) {
            return List.of();
        }
        List<OpenDrive> drives = state.working(set.current());
        return state.isSettled(set) ? drives : drives.stream().limit(1).toList();
    }

    private static boolean applyInStore(Store store, List<SetChange> parts) throws IOException {
        if (!(parts.get(0).change() instanceof StoreChange.Snapshot)) {
            store.apply(parts.get(0).change());
            return true;
        }
        Map<Long, Long> sources = new TreeMap<>();
        parts.forEach(part -> sources.putAll(((StoreChange.Snapshot) part.change()).sources()));
        // An interrupted attempt may have left these snapshots here, from another moment than the other drives get now.
        List<Long> leftovers = sources.keySet().stream()
                .filter(id -> store.find(id).isPresent())
                .toList();
        if (!leftovers.isEmpty()) {
            store.apply(new StoreChange.Delete(leftovers, 0));
        }
        store.apply(new StoreChange.Snapshot(sources));
        return true;
    }

    private void record(
            List<SetChange> parts,
            boolean wereDeferred,
            Map<OpenDrive, List<SetChange>> byDrive,
            Map<OpenDrive, CompletableFuture<Boolean>> results)
            throws IOException {
        synchronized (state) {
            IdentityHashMap<SetChange, List<String>> appliedOn = new IdentityHashMap<>();
            for (SetChange part : parts) {
                List<OpenDrive> tried = byDrive.keySet().stream()
                        .filter(drive -> byDrive.getOrDefault(drive, List.of()).contains(part)
                                && latest(part).current().contains(drive.id()))
                        .toList();
                List<String> succeeded = tried.stream()
                        .filter(drive -> Waits.hasSucceeded(requireNonNull(results.get(drive))))
                        .map(OpenDrive::id)
                        .toList();
                Optional<OpenDrive> refusing =
                        tried.stream().filter(OpenDrive::isWorking).findAny();
                if (succeeded.isEmpty() && (refusing.isPresent() || wereDeferred)) {
                    throw new IOException(refusing.map(drive -> Waits.problemOf(requireNonNull(results.get(drive))))
                            .orElse("the drive has gone offline"));
                }
                appliedOn.put(part, succeeded);
            }
            state.update(layout -> {
                PoolLayout next = layout;
                for (SetChange part : parts) {
                    List<String> drives = requireNonNull(appliedOn.get(part));
                    next = wereDeferred
                            ? next.edit(part.set().id(), VolumeSetEditor::endFirstDeferred)
                            : part.accept(next);
                    next = drives.isEmpty()
                            ? next.edit(part.set().id(), editor -> editor.defer(part.change()))
                            : part.applied(next, drives);
                }
                return next;
            });
            for (SetChange part : parts) {
                if (part.change() instanceof StoreChange.Branch branch && !wereDeferred) {
                    state.router().retire(branch.spec().id());
                }
            }
        }
    }
}
