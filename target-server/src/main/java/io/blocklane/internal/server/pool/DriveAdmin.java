package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.DrivePaths;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.DriveMonitor;
import io.blocklane.internal.server.pool.state.Placer;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.volume.DriveChoice;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An administrator's changes to the drives, and to where volumes should be. They change only the layout, and the copy
 * scheduler then makes the copies match it.
 */
final class DriveAdmin {
    private static final Logger LOG = LoggerFactory.getLogger(DriveAdmin.class);

    private final PoolState state;
    private final Lock treeLock;
    private final PoolOptions options;
    private final String pool;
    private final DriveMonitor monitor;
    private final Consumer<OpenDrive> prepare;
    private final Runnable onChange;

    /** The paths and the open drives for which labels were last written. */
    private List<?> published = List.of();

    DriveAdmin(
            PoolState state,
            Lock treeLock,
            PoolOptions options,
            String pool,
            DriveMonitor monitor,
            Consumer<OpenDrive> prepare,
            Runnable onChange) {
        this.state = state;
        this.treeLock = treeLock;
        this.options = options;
        this.pool = pool;
        this.monitor = monitor;
        this.prepare = prepare;
        this.onChange = onChange;
    }

    synchronized void add(String name, Path directory) throws IOException {
        List<DriveEntry> drives = state.layout().drives();
        DrivePaths.requireRoomFor(name, drives.stream().map(DriveEntry::name).toList());
        attach(name, create(directory, drives), layout -> layout);
    }

    private OpenDrive create(Path directory, List<DriveEntry> others) throws IOException {
        return NewDrive.create(
                directory, pool, others.stream().map(DriveEntry::directory).toList(), others.size() + 1, options);
    }

    /** Records the drive, together with a further change, and puts it into service. */
    synchronized void attach(String name, OpenDrive drive, UnaryOperator<PoolLayout> more) throws IOException {
        try {
            synchronized (state) {
                state.update(layout -> more.apply(layout.with(
                        new DriveEntry(drive.id(), name, drive.path().toString(), DriveEntry.Role.ACTIVE))));
                prepare.accept(drive);
                state.admit(drive);
            }
        } catch (IOException | RuntimeException e) {
            var unused = drive.lose();
            throw e;
        }
        long share = options.store().forOneOf(state.layout().drives().size()).mapCacheBytes();
        state.openDrives().forEach(open -> open.store().shrinkMapCache(share));
        LOG.info("Added drive {} at {}", name, drive.path());
        onChange.run();
        state.records().commit(List.of());
        publishPaths();
    }

    /** The new drive may have the old one's name, and its directory too if the old one is gone. */
    synchronized void replace(String oldName, String name, Path directory, @Nullable Long rate) throws IOException {
        DriveEntry old = state.layout().driveNamed(oldName);
        List<DriveEntry> others = state.layout().drives().stream()
                .filter(drive -> !drive.equals(old))
                .toList();
        DrivePaths.requireRoomFor(name, others.stream().map(DriveEntry::name).toList());
        if (directory.equals(old.directory())) {
            monitor.release(old);
        }
        attachInPlaceOf(
                oldName,
                name,
                create(
                        directory,
                        state.drive(old.id()).isPresent() ? state.layout().drives() : others),
                rate);
    }

    synchronized void attachInPlaceOf(String oldName, String name, OpenDrive drive, @Nullable Long rate)
            throws IOException {
        DriveEntry old = state.layout().driveNamed(oldName);
        List<String> names = state.layout().drives().stream()
                .filter(other -> !other.equals(old))
                .map(DriveEntry::name)
                .toList();
        String spareName = Stream.iterate(old.name(), taken -> taken + "-old")
                .filter(candidate -> !candidate.equals(name) && !names.contains(candidate))
                .findFirst()
                .orElseThrow();
        attach(
                name,
                drive,
                layout -> layout.with(new DriveEntry(old.id(), spareName, old.path(), DriveEntry.Role.REPLACED))
                        .with(layout.sets().stream()
                                .filter(set -> set.wanted().contains(old.id()))
                                .map(set -> withWanted(
                                        set,
                                        set.wanted().stream()
                                                .map(id -> id.equals(old.id()) ? drive.id() : id)
                                                .toList(),
                                        rate))
                                .toList()));
        removeReplacedDrives();
    }

    private static VolumeSet withWanted(VolumeSet set, List<String> drives, @Nullable Long rate) {
        return set.edit(editor -> {
            editor.want(drives);
            editor.limitRate(Objects.requireNonNullElse(rate, VolumeSet.DEFAULT_RATE));
        });
    }

    synchronized void drain(String name, @Nullable Long rate) throws IOException {
        state.update(before -> {
            DriveEntry drive = before.driveNamed(name);
            PoolLayout layout =
                    drive.role() == DriveEntry.Role.ACTIVE ? before.with(drive.with(DriveEntry.Role.DRAINING)) : before;
            Placer placer = new Placer(state, layout);
            var unused = placer.choose(DriveChoice.ANY);
            return layout.with(layout.sets().stream()
                    .filter(set -> set.involves(drive.id()))
                    .map(set -> withWanted(
                            set, placer.rechoose(set, List.of(), set.wanted().size()), rate))
                    .toList());
        });
        LOG.info("Draining drive {}", Names.fold(name));
        onChange.run();
    }

    /** What has not left the drive yet stays there. */
    synchronized void enable(String name) throws IOException {
        DriveEntry drive = state.layout().driveNamed(name);
        if (drive.role() != DriveEntry.Role.ACTIVE) {
            state.update(layout -> layout.with(layout.driveNamed(name).with(DriveEntry.Role.ACTIVE))
                    .with(layout.sets().stream()
                            .filter(set -> set.current().contains(drive.id())
                                    && !set.wanted().contains(drive.id())
                                    && set.current().size() == set.wanted().size())
                            .map(set -> withWanted(set, wantedWith(drive.id(), set), set.rate()))
                            .toList()));
        }
        monitor.retry(drive);
        onChange.run();
    }

    /** The drive takes the place of one that has no copy yet. The other copy may be leaving its drive too. */
    private static List<String> wantedWith(String drive, VolumeSet set) {
        return Stream.concat(
                        Stream.of(drive),
                        set.wanted().stream()
                                .sorted(Comparator.comparing(
                                        other -> !set.current().contains(other))))
                .distinct()
                .limit(set.wanted().size())
                .toList();
    }

    synchronized void place(List<Long> ids, List<String> drives, @Nullable Integer copies, @Nullable Long rate)
            throws IOException {
        state.update(layout -> {
            VolumeSet own =
                    layout.setOf(ids.get(0)).orElseThrow(() -> CatalogException.conflict("the volume is not ready"));
            Placer placer = new Placer(state, layout);
            int count = Objects.requireNonNullElse(copies, own.wanted().size());
            List<String> chosen = placer.rechoose(own, placer.named(drives), count);
            return layout.with(layout.setsOf(ids).stream()
                    .map(set -> withWanted(set, chosen, rate))
                    .toList());
        });
        onChange.run();
    }

    synchronized void removeReplacedDrives() throws IOException {
        for (DriveEntry drive : state.layout().drives()) {
            if (drive.role() == DriveEntry.Role.REPLACED && isEmpty(drive)) {
                remove(drive.name());
            }
        }
    }

    private boolean isEmpty(DriveEntry drive) {
        return state.layout().sets().stream().noneMatch(set -> set.involves(drive.id()));
    }

    synchronized void remove(String name) throws IOException {
        DriveEntry entry = state.layout().driveNamed(name);
        Optional<OpenDrive> open;
        // A volume that is being created on the drive is in the layout only when its change lets go of this lock.
        treeLock.lock();
        try {
            open = detach(entry);
        } finally {
            treeLock.unlock();
        }
        monitor.release(entry);
        LOG.info("Removed drive {}", entry.name());
        onChange.run();
        publishPaths();
        if (open.isPresent()) {
            erase(open.get());
            onChange.run();
        }
    }

    /** The drive stops voting before it is forgotten, so that a crash in between leaves no voter without a name. */
    private Optional<OpenDrive> detach(DriveEntry entry) throws IOException {
        synchronized (state) {
            if (!isEmpty(entry)) {
                throw CatalogException.conflict(
                        "drive '" + entry.name() + "' still has volumes: run `blocklane drive drain " + entry.name()
                                + "` first. If the drive is lost with their last copy, delete them");
            }
            if (state.openDrives().stream()
                    .noneMatch(other -> !other.id().equals(entry.id()) && other.isResponsive())) {
                throw CatalogException.conflict("no other drive is online to keep the catalog");
            }
            state.records().commit(List.of());
            Optional<OpenDrive> open = state.drive(entry.id());
            open.ifPresent(state::dismiss);
            try {
                state.records().commit(List.of());
                state.update(layout -> layout.withoutDrive(entry.id()));
            } finally {
                var unused = open.map(OpenDrive::lose);
            }
            return open;
        }
    }

    /** The store has the catalog, with the hosts' secrets, and must never be started by itself. */
    private void erase(OpenDrive drive) {
        try {
            Waits.within(options.hangTime(), drive.path(), () -> {
                var unused = drive.lose().join();
                options.stores().erase(drive.path());
                if (!drive.path().equals(options.home())) {
                    DriveLabel.remove(drive.path());
                }
                return true;
            });
        } catch (IOException e) {
            LOG.warn("The removed drive's files are left at {}: {}", drive.path(), e.getMessage());
        }
    }

    /** Tells the witness and each drive's label where all drives are. The data directory gets a label even if it is no drive. */
    synchronized void publishPaths() throws IOException {
        List<String> paths = state.layout().drives().stream()
                .map(DriveEntry::path)
                .distinct()
                .toList();
        Map<Path, String> labelled =
                new HashMap<>(paths.contains(options.home().toString()) ? Map.of() : Map.of(options.home(), ""));
        state.openDrives().stream()
                .filter(OpenDrive::isResponsive)
                .forEach(drive -> labelled.put(drive.path(), drive.id()));
        List<?> now = List.of(paths, labelled);
        if (!now.equals(published)) {
            state.records().seal();
            published = now;
            Waits.forAll(
                    labelled.entrySet().stream()
                            .map(label -> Detached.start(() -> {
                                new DriveLabel(pool, label.getValue(), paths, 0).write(label.getKey());
                                return true;
                            }))
                            .toList(),
                    Waits.after(options.stallTime()));
        }
    }
}
