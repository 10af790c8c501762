package io.blocklane.internal.server.backup.job;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.backup.repository.FolderWriter;
import io.blocklane.internal.server.backup.repository.Repository;
import io.blocklane.internal.server.backup.repository.RepositoryException;
import io.blocklane.internal.server.backup.repository.StoredBackup;
import io.blocklane.internal.server.catalog.BackupMark;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogBackup;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run that backs a snapshot up to a repository, and then expires the old backups there. It first finishes the backup
 * that an earlier run has left unfinished, because the parts that were sent are of use only for that snapshot.
 */
final class VolumeBackup {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeBackup.class);

    private final Catalog catalog;
    private final Backups backups;
    private final Repository repository;
    private final BackupJob job;
    private final String wwid;
    private final @Nullable Schedule schedule;
    private final InstantSource clock;
    private final FolderWriter writer;

    /**
     * @param wwid the volume's
     * @param schedule null if an administrator has asked for the backup
     */
    VolumeBackup(
            Catalog catalog,
            Backups backups,
            Repository repository,
            BackupJob job,
            String wwid,
            @Nullable Schedule schedule,
            InstantSource clock)
            throws IOException {
        this.clock = clock;
        this.catalog = catalog;
        this.backups = backups;
        this.repository = repository;
        this.job = job;
        this.wwid = wwid;
        this.schedule = schedule;
        writer = new FolderWriter(repository.folderOf(wwid), job);
    }

    /** @param full whether to send all the data, also if the snapshot has been backed up before */
    void run(String snapshotWwid, boolean full) throws IOException {
        catalog.refresh();
        VolumeEntry snapshot = catalog.state().requireWwid(snapshotWwid);
        // Attempts that keep failing must not pile up snapshots.
        catalog.apply(new VolumeChanges.PruneBackupSnapshots(wwid, snapshot.serial()));
        if (!full) {
            finishPendingOtherThan(snapshot);
        }
        updateMark(mark -> mark.withPending(snapshot.serial()));
        backUp(snapshotWwid, full);
        if (schedule == null && !full) {
            writer.keep(idOf(snapshot));
        }
        writer.expire(expiredIds());
        requireAllComplete();
        updateMark(mark -> mark.withPending(BackupMark.NONE));
        catalog.apply(new VolumeChanges.PruneBackupSnapshots(wwid, snapshot.serial()));
    }

    private void finishPendingOtherThan(VolumeEntry wanted) throws IOException {
        long pending = mark().pending();
        for (VolumeEntry snapshot : snapshotsNewestFirst()) {
            if (snapshot.serial() == pending && pending != wanted.serial()) {
                try {
                    backUp(snapshot.wwid(), false);
                } catch (RepositoryException | InterruptedIOException e) {
                    throw e;
                } catch (IOException | CatalogException e) {
                    // A damaged block in that snapshot must not prevent all later backups.
                    LOG.warn("The unfinished backup of {} is given up: {}", snapshot.name(), e.getMessage());
                }
            }
        }
    }

    private void backUp(String snapshotWwid, boolean full) throws IOException {
        VolumeEntry snapshot = catalog.state().requireWwid(snapshotWwid);
        Set<String> complete = writer.complete();
        boolean isThere = complete.contains(idOf(snapshot))
                && writer.index()
                        .find(idOf(snapshot))
                        .filter(StoredBackup::expired)
                        .isEmpty();
        if (full || !isThere) {
            VolumeEntry base = full ? null : chooseBase(snapshot);
            try {
                upload(snapshot, base);
            } catch (IOException e) {
                if (base == null || !String.valueOf(e.getMessage()).contains(Volumes.UNRELATED)) {
                    throw e;
                }
                upload(snapshot, null);
            }
        }
        updateMark(mark -> mark.afterBackupOf(snapshot));
    }

    /** The nearest earlier snapshot that both sides have or, failing that, any other. */
    private @Nullable VolumeEntry chooseBase(VolumeEntry snapshot) {
        Set<String> usable = writer.completeWithout(idOf(snapshot));
        List<VolumeEntry> shared = snapshotsNewestFirst().stream()
                .filter(other -> usable.contains(idOf(other)))
                .toList();
        return shared.stream()
                .filter(other -> other.serial() < snapshot.serial())
                .findFirst()
                .or(() -> shared.stream().findFirst())
                .orElse(null);
    }

    private void upload(VolumeEntry snapshot, @Nullable VolumeEntry base) throws IOException {
        job.requireNotCancelled();
        VolumeEntry volume = volume();
        VolumeSpec spec = snapshot.spec();
        writer.add(
                volume.name(),
                new BackupHeader(
                        spec.size(),
                        spec.blockSize(),
                        volume.spec().writeBack(),
                        BackupHeader.Snapshot.of(snapshot),
                        null),
                base == null ? null : idOf(base),
                schedule == null ? null : schedule.id(),
                backupsLaterThan(snapshot),
                CatalogBackup.ofVolumesAndExports(catalog.state()),
                (sink, from) -> {
                    job.requireNotCancelled();
                    backups.copyDifferences(snapshot, base, from, sink);
                });
        LOG.info(
                "Backed up {} to {}, {}",
                snapshot.name(),
                Names.plain(repository.url()),
                base == null ? "in full" : "as the changes since " + base.name());
    }

    /**
     * The order of two snapshots that the server has is certain. For one that it has deleted, the time has to do, unless that
     * lies in the future and so came from a wrong clock.
     */
    private Set<String> backupsLaterThan(VolumeEntry snapshot) {
        Map<String, Long> serials = snapshotsNewestFirst().stream()
                .collect(Collectors.toMap(VolumeBackup::idOf, VolumeEntry::serial, Math::max));
        return writer.index().backups().stream()
                .map(StoredBackup::snapshot)
                .filter(other -> Optional.ofNullable(serials.get(other.id()))
                        .map(serial -> serial > snapshot.serial())
                        .orElse(other.takenAt() > snapshot.takenAt() && other.takenAt() <= clock.millis()))
                .map(BackupHeader.Snapshot::id)
                .collect(Collectors.toSet());
    }

    private Set<String> expiredIds() {
        // The plan may have changed during a long upload.
        Schedule now = schedule == null ? null : catalog.state().schedules().get(schedule.name());
        if (schedule == null
                || now == null
                || !now.id().equals(schedule.id())
                || now.plan().paused()) {
            return Set.of();
        }
        // A backup that cannot be restored must not take the place of one that can.
        Set<String> complete = writer.complete();
        List<StoredBackup> own = writer.index().kept().stream()
                .filter(backup -> now.id().equals(backup.schedule()) && complete.contains(backup.id()))
                .toList();
        return now
                .plan()
                .keep()
                .expired(own, backup -> backup.snapshot().takenAt(), now.plan().zone())
                .stream()
                .map(StoredBackup::id)
                .collect(Collectors.toSet());
    }

    private void requireAllComplete() throws IOException {
        Set<String> complete = writer.complete();
        List<String> broken = writer.index().kept().stream()
                .filter(backup -> !complete.contains(backup.id()))
                .map(backup -> backup.snapshot().name())
                .toList();
        if (!broken.isEmpty()) {
            throw new IOException("the new backup is complete, but " + Names.plain(repository.url())
                    + " has missing or damaged objects in the older backups " + Names.list(broken)
                    + ": see `blocklane backup verify`, and remove them with `blocklane backup delete`");
        }
    }

    private VolumeEntry volume() {
        return catalog.state().requireWwid(wwid);
    }

    private List<VolumeEntry> snapshotsNewestFirst() {
        CatalogState state = catalog.state();
        return state.snapshotsOf(state.requireWwid(wwid).name()).stream()
                .filter(state::isReady)
                .sorted(Comparator.comparingLong(VolumeEntry::serial).reversed())
                .toList();
    }

    private static String idOf(VolumeEntry snapshot) {
        return requireNonNull(snapshot.moment()).id();
    }

    private String owner() {
        return schedule == null ? repository.url() : schedule.id();
    }

    private BackupMark mark() {
        return BackupMark.of(volume(), owner(), repository.url());
    }

    private void updateMark(UnaryOperator<BackupMark> change) throws IOException {
        job.requireNotCancelled();
        catalog.apply(new BackupMark.Put(wwid, owner(), change.apply(mark())));
    }
}
