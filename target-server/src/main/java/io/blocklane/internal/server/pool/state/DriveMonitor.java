package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.StoreMonitor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices drives that fail, hang or vanish, and opens them again when they return. One thread calls {@link #check}, which
 * never waits for a drive or for the records, because those who do rely on it to release them.
 */
public final class DriveMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(DriveMonitor.class);

    /** A drive that keeps failing is tried at doubling intervals, up to this many times the first. */
    private static final int MAX_BACKOFF = 128;

    /** What is known of a directory in which no drive is open. */
    private static final class Vacancy {
        volatile Sighting.Trouble trouble;

        /** The closing of the store that was there, or the last look. */
        CompletableFuture<?> busy = CompletableFuture.completedFuture(true);

        volatile long nextLook;
        boolean hung;

        Vacancy(Sighting.Trouble trouble, long nextLook) {
            this.trouble = trouble;
            this.nextLook = nextLook;
        }
    }

    private final PoolState state;
    private final PoolOptions options;
    private final String pool;
    private final Consumer<OpenDrive> onOpen;
    private final Runnable onChange;
    private final Map<Path, Vacancy> vacancies = new ConcurrentHashMap<>();
    private final Map<String, Long> errors = new ConcurrentHashMap<>();
    private final Map<String, Integer> backoffs = new ConcurrentHashMap<>();
    private final Set<OpenDrive> stalled = new HashSet<>();

    /** The closing of each lost drive's store, which tells whether it has every acknowledged write. */
    private final Map<String, CompletableFuture<Boolean>> closings = new ConcurrentHashMap<>();

    /** The lost drives whose files were deleted. Those can be copied back for as long as the store is open. */
    private final Map<String, OpenDrive> keptOpen = new ConcurrentHashMap<>();

    private CompletableFuture<?> exclusion = CompletableFuture.completedFuture(true);
    private volatile boolean stopping;

    /**
     * @param onOpen prepares a drive that has returned, before it serves
     * @param onChange runs when a drive has gone or returned, and must not block
     */
    public DriveMonitor(
            PoolState state,
            PoolOptions options,
            String pool,
            Map<Path, Sighting.Trouble> troubles,
            Consumer<OpenDrive> onOpen,
            Runnable onChange) {
        this.state = state;
        this.options = options;
        this.pool = pool;
        this.onOpen = onOpen;
        this.onChange = onChange;
        troubles.forEach((path, trouble) -> vacancies.put(path, new Vacancy(trouble, later(1))));
    }

    private long later(int intervals) {
        return System.nanoTime() + options.stallTime().toNanos() * intervals;
    }

    public synchronized void check() {
        state.openDrives().forEach(this::watch);
        List<DriveEntry> drives = state.layout().drives();
        stalled.retainAll(state.openDrives());
        boolean anyDown =
                drives.stream().anyMatch(drive -> state.drive(drive.id()).isEmpty());
        if ((anyDown || !stalled.isEmpty()) && exclusion.isDone()) {
            exclusion = Detached.start(this::goOnWithoutUnreachable);
        }
        vacancies
                .keySet()
                .removeIf(path -> !anyDown
                        || drives.stream().noneMatch(drive -> drive.directory().equals(path)));
        if (anyDown && !stopping) {
            drives.stream().map(DriveEntry::directory).filter(this::isVacant).forEach(this::lookIfDue);
        }
    }

    private void watch(OpenDrive drive) {
        StoreMonitor.Condition condition = drive.store().condition();
        Duration wait = drive.longestWait();
        if (condition.failure() != null) {
            lose(drive, condition.failure());
        } else if (Collections.max(List.of(wait, condition.busy())).compareTo(options.hangTime()) > 0) {
            lose(drive, "it has not answered for " + options.hangTime().toSeconds() + " s");
        } else if (wait.compareTo(options.stallTime()) <= 0) {
            stalled.remove(drive);
        } else if (stalled.add(drive)) {
            errors.merge(drive.id(), 1L, Long::sum);
            LOG.warn(
                    "Drive {} has not answered for {} s, and mirrors go on without it",
                    nameOf(drive),
                    options.stallTime().toSeconds());
        }
    }

    private String nameOf(OpenDrive drive) {
        return state.layout().nameOf(drive.id());
    }

    private void lose(OpenDrive drive, String reason) {
        LOG.error("Drive {} is offline: {}", nameOf(drive), reason);
        errors.merge(drive.id(), 1 + drive.store().checksumFailures(), Long::sum);
        int backoff = backoffs.merge(drive.id(), 1, (last, first) -> Math.min(MAX_BACKOFF, 2 * last));
        Vacancy vacancy = new Vacancy(new Sighting.Trouble(Drives.State.FAILED, reason), later(backoff));
        vacancy.hung = drive.isSlow();
        if (drive.store().hasDeletedFiles()) {
            keptOpen.put(drive.id(), drive);
            drive.isolate();
        } else {
            var unused = drive.lose();
        }
        CompletableFuture<Boolean> closing = drive.closed();
        vacancy.busy = closing;
        closings.put(drive.id(), closing);
        vacancies.put(drive.path(), vacancy);
        state.dismiss(drive);
        onChange.run();
    }

    private boolean goOnWithoutUnreachable() throws IOException {
        state.excludeUnreachable();
        state.openDrives().stream()
                .filter(OpenDrive::isStalled)
                .forEach(drive -> drive.abandon(
                        io -> state.hasGoneOnWithout(drive, io.volume().spec().id())));
        return true;
    }

    private boolean isVacant(Path path) {
        return state.openDrives().stream().noneMatch(drive -> drive.path().equals(path));
    }

    private void lookIfDue(Path path) {
        Vacancy vacancy = vacancies.computeIfAbsent(path, unused -> new Vacancy(Sighting.silent(path), later(0)));
        if (vacancy.busy.isDone() && System.nanoTime() - vacancy.nextLook >= 0) {
            vacancy.hung = false;
            vacancy.busy = Detached.start(() -> {
                Optional<Sighting.Trouble> trouble = tryToReopen(path);
                // Finding that a directory is empty costs next to nothing. Anything else opens a store.
                vacancy.nextLook = later(
                        trouble.filter(found -> found.state() != Drives.State.MISSING)
                                        .isPresent()
                                ? 2
                                : 1);
                trouble.ifPresent(found -> vacancy.trouble = found);
                return true;
            });
        }
    }

    private Optional<Sighting.Trouble> tryToReopen(Path path) {
        Sighting sighting = Sighting.at(path, options.stores());
        if (!(sighting instanceof Sighting.Drive drive)) {
            return Optional.of((Sighting.Trouble) sighting);
        }
        String id = drive.records().drive();
        if (!drive.records().identity().pool().equals(pool)
                || state.layout().drive(id).isEmpty()) {
            return Optional.of(Sighting.foreign(path));
        }
        if (state.drive(id).isPresent() || state.records().isOldCopy(drive.records())) {
            return Optional.of(Sighting.oldCopy(path));
        }
        if (mayHaveLostWrites(id)) {
            return Optional.of(new Sighting.Trouble(
                    Drives.State.FAILED,
                    "it is back, but its write-back volumes may have lost writes that were not flushed. Detach their hosts, run"
                            + " `blocklane drive enable " + state.layout().nameOf(id)
                            + "`, and check their file systems"));
        }
        try {
            admit(PoolOpener.openDrive(drive, options, state.layout().drives().size()));
            return Optional.empty();
        } catch (IOException | RuntimeException e) {
            return Optional.of(Sighting.troubleOf(e));
        }
    }

    /** False if the drive was lost during this run, and its store could not put every acknowledged write on disk. */
    public boolean wasClosedInSync(String drive) {
        return closings.getOrDefault(drive, CompletableFuture.completedFuture(true))
                .getNow(false);
    }

    /** A host's next flush would succeed, although the writes that it is meant to cover are gone. */
    private boolean mayHaveLostWrites(String drive) {
        return !wasClosedInSync(drive)
                && state.layout().sets().stream()
                        .filter(set -> set.current().contains(drive))
                        .anyMatch(set -> set.volumes().stream()
                                .anyMatch(id -> set.member(id).spec().writeBack()));
    }

    private void admit(OpenDrive drive) throws IOException {
        onOpen.accept(drive);
        synchronized (state) {
            if (stopping
                    || state.drive(drive.id()).isPresent()
                    || state.layout().drive(drive.id()).isEmpty()) {
                var unused = drive.lose();
                return;
            }
            closings.remove(drive.id());
            state.admit(drive);
        }
        LOG.info("Drive {} is back online", nameOf(drive));
        onChange.run();
        recordPaths();
    }

    /** Records where the open drives are, if that has changed. */
    public void recordPaths() throws IOException {
        state.update(layout -> {
            PoolLayout next = layout;
            for (OpenDrive drive : state.openDrives()) {
                layout.drive(drive.id())
                        .filter(old -> !old.directory().equals(drive.path()))
                        .ifPresent(old -> {
                            LOG.warn("Drive {} was at {}, and is now at {}", old.name(), old.path(), drive.path());
                            drive.noteMovedFrom(old.path());
                        });
                DriveEntry entry = next.drive(drive.id()).orElse(null);
                if (entry != null && !entry.directory().equals(drive.path())) {

                    // The drive that was here is looked for where this one was.
                    for (DriveEntry displaced : next.drives()) {
                        next = displaced.directory().equals(drive.path())
                                ? next.with(displaced.at(entry.directory()))
                                : next;
                    }
                    next = next.with(entry.at(drive.path()));
                }
            }
            return next;
        });
    }

    /** Closes a lost drive's store, if it has been kept open, and waits a while for that. */
    public void release(DriveEntry drive) throws IOException {
        Waits.forAll(
                Stream.ofNullable(keptOpen.remove(drive.id()))
                        .map(OpenDrive::lose)
                        .toList(),
                Waits.after(options.stallTime()));
    }

    /** Has a drive that is down looked for at once, and opened even if it may have lost unflushed writes. */
    public void retry(DriveEntry drive) throws IOException {
        release(drive);
        closings.computeIfPresent(drive.id(), (id, closing) -> closing.isDone() ? null : closing);
        backoffs.remove(drive.id());
        vacancies.values().forEach(vacancy -> vacancy.nextLook = later(0));
    }

    /** Why a drive that is not open is down. */
    public Sighting.Trouble troubleOf(DriveEntry drive) {
        Vacancy vacancy = vacancies.get(drive.directory());
        return vacancy != null && isVacant(drive.directory())
                ? vacancy.trouble
                : new Sighting.Trouble(Drives.State.MISSING, "it is not at " + drive.path());
    }

    /** The drive's errors, apart from the damage that its open store has found. */
    public long pastErrors(String drive) {
        return errors.getOrDefault(drive, 0L);
    }

    /** Opens no more drives, and returns the work on the lost ones that is under way and likely to end. */
    public synchronized List<CompletableFuture<?>> stop() {
        stopping = true;
        for (OpenDrive drive : keptOpen.values()) {
            var unused = drive.lose();
        }
        return vacancies.values().stream()
                .filter(vacancy -> !vacancy.hung)
                .<CompletableFuture<?>>map(vacancy -> vacancy.busy)
                .toList();
    }
}
