package io.blocklane.internal.server.catalog;

import io.blocklane.internal.proto.CapRule;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The changes to volumes and snapshots. */
public final class VolumeChanges {
    static final int MAX_VOLUMES = 4096;
    static final int MAX_SNAPSHOTS = 16_384;
    public static final int MAX_SNAPSHOTS_OF_ONE = 1024;

    private VolumeChanges() {}

    /** @param origin the snapshot or the volume to clone, if any */
    public record Create(
            String name,
            String wwid,
            long size,
            int blockSize,
            boolean writeBack,
            @Nullable String origin,
            Placement placement,
            Map<String, String> labels)
            implements CatalogChange {
        public Create(
                String name,
                String wwid,
                long size,
                int blockSize,
                boolean writeBack,
                @Nullable String origin,
                Placement placement) {
            this(name, wwid, size, blockSize, writeBack, origin, placement, Map.of());
        }

        @Override
        public CatalogState applyTo(CatalogState state) {
            String key = Names.check("volume", name);
            VolumeEntry.checkGeometry(size, blockSize);
            VolumeEntry source = origin == null ? null : state.withContent(origin);
            if (source != null
                    && (size < source.spec().size()
                            || blockSize != source.spec().blockSize())) {
                throw CatalogException.invalid("a clone has its origin's block size, and at least its size");
            }
            if (source != null && placement.drives() != null) {
                throw CatalogException.invalid(
                        "a clone shares its origin's blocks, and so its drives and its number of copies");
            }
            VolumeEntry existing = state.volumes().containsKey(key) ? state.withContent(key) : null;
            Placement.Choice place = placement.choose(state, existing == null ? source : existing);
            VolumeSpec spec = newSpec(
                    existing == null ? state.header().nextIdIn(place.group()) : existing.id(),
                    size,
                    blockSize,
                    writeBack);
            VolumeEntry entry = VolumeEntry.of(key, wwid, spec, source == null ? null : source.name(), null)
                    .withLabels(labels);
            if (existing == null) {
                CatalogState next = add(place.state(), entry);
                if (source == null) {
                    return next.withIntent(placement.create(state, spec, null));
                }
                return source.isSnapshot()
                        ? next.withIntent(new StoreChange.Branch(spec, source.id()))
                        : cloneVolume(next, source.id(), spec);
            }
            if (!existing.spec().equals(spec)
                    || !existing.hasLabels(labels)
                    || !Objects.equals(existing.origin(), entry.origin())) {
                throw CatalogException.conflict("volume '" + key + "' already exists, with other settings");
            }
            return state;
        }
    }

    /** Gives a volume, which need not exist yet, the present content of another, by way of a snapshot that is not listed. */
    static CatalogState cloneVolume(CatalogState state, long source, VolumeSpec clone) {
        long frozen = state.header().nextIdIn(VolumeSpec.groupOf(source));
        return state.with(state.header().afterTakingId())
                .withIntent(new StoreChange.Snapshot(Map.of(frozen, source)))
                .withIntent(new StoreChange.Branch(clone, frozen))
                .withIntent(new StoreChange.Delete(List.of(frozen), clone.id()));
    }

    /** Deletes snapshots that are not exported. */
    static CatalogState deleteAll(CatalogState state, List<VolumeEntry> snapshots) {
        CatalogState next = state;
        for (VolumeEntry snapshot : snapshots) {
            next = new Delete(snapshot.name(), false).applyTo(next);
        }
        return next;
    }

    /** A group's log has every write on disk before it is acknowledged, so none of its volumes is write-back. */
    static VolumeSpec newSpec(long id, long size, int blockSize, boolean writeBack) {
        // A cluster's group 0 holds only the catalog, so a volume with that group number is a single server's.
        boolean replicated = VolumeSpec.groupOf(id) != 0;
        return new VolumeSpec(id, size, blockSize, writeBack && !replicated);
    }

    /** Adds a volume or a snapshot whose id is the header's next id, and advances that id. */
    static CatalogState add(CatalogState state, VolumeEntry entry) {
        if (state.volumes().containsKey(entry.name())) {
            throw CatalogException.conflict("'" + entry.name() + "' already exists");
        }
        long snapshots = state.volumes().values().stream()
                .filter(other -> other.isSnapshot())
                .count();
        if (!entry.isSnapshot()
                ? state.volumes().size() - snapshots >= MAX_VOLUMES
                : snapshots >= MAX_SNAPSHOTS
                        || state.snapshotsOf(entry.volumeName()).size() >= MAX_SNAPSHOTS_OF_ONE) {
            throw CatalogException.conflict("a server holds at most " + MAX_VOLUMES + " volumes and " + MAX_SNAPSHOTS
                    + " snapshots, " + MAX_SNAPSHOTS_OF_ONE + " of one volume");
        }
        return state.with(state.header().afterTakingId()).withVolume(entry.name(), entry);
    }

    static CatalogState addSnapshot(
            CatalogState state,
            String name,
            String wwid,
            VolumeSpec of,
            VolumeEntry.Moment moment,
            @Nullable String madeBy) {
        return add(
                state,
                VolumeEntry.of(
                                Names.checkSnapshot(name),
                                wwid,
                                new VolumeSpec(
                                        state.header().nextIdIn(VolumeSpec.groupOf(of.id())),
                                        of.size(),
                                        of.blockSize(),
                                        false),
                                null,
                                moment)
                        .withMaker(madeBy));
    }

    /**
     * @param wwids the WWID of each new snapshot, by its name in the form {@code VOLUME@SNAPSHOT}
     * @param madeBy see {@link VolumeEntry#madeBy}
     */
    public record Snapshot(
            SortedMap<String, String> wwids,
            long takenAt,
            @Nullable String madeBy) implements CatalogChange {
        private static final DateTimeFormatter STAMP =
                DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss").withZone(ZoneOffset.UTC);

        public Snapshot(SortedMap<String, String> wwids, long takenAt) {
            this(wwids, takenAt, null);
        }

        /** Names the snapshots after the prefix and the time in UTC, with a number added if any volume has that name already. */
        public static Snapshot automatic(
                CatalogState state, List<VolumeEntry> volumes, String prefix, Instant time, String madeBy) {
            String stamped = "@" + prefix + "-" + STAMP.format(time);
            String suffix = IntStream.iterate(1, attempt -> attempt + 1)
                    .mapToObj(attempt -> attempt == 1 ? stamped : stamped + "-" + attempt)
                    .filter(candidate -> volumes.stream()
                            .noneMatch(volume -> state.volumes().containsKey(volume.name() + candidate)))
                    .findFirst()
                    .orElseThrow();
            SortedMap<String, String> wwids = new TreeMap<>();
            volumes.forEach(volume -> wwids.put(volume.name() + suffix, Catalog.newWwid()));
            return new Snapshot(wwids, time.toEpochMilli(), madeBy);
        }

        @Override
        public CatalogState applyTo(CatalogState state) {
            CatalogState next = state;
            Map<Long, Long> sources = new TreeMap<>();
            for (Map.Entry<String, String> snapshot : wwids.entrySet()) {
                VolumeEntry volume =
                        state.withContent(Names.checkSnapshot(snapshot.getKey()).split("@", 2)[0]);

                sources.put(next.header().nextIdIn(volume.group()), volume.id());
                next = addSnapshot(
                        next,
                        snapshot.getKey(),
                        snapshot.getValue(),
                        volume.spec(),
                        new VolumeEntry.Moment(snapshot.getValue(), takenAt),
                        madeBy);
            }
            Map<Integer, Map<Long, Long>> byGroup = new TreeMap<>();
            sources.forEach((id, volume) -> byGroup.computeIfAbsent(VolumeSpec.groupOf(id), unused -> new TreeMap<>())
                    .put(id, volume));
            for (Map<Long, Long> part : byGroup.values()) {
                next = next.withIntent(new StoreChange.Snapshot(part));
            }
            return byGroup.size() > 1 ? next.with(next.header().with(new SnapshotCut(sources))) : next;
        }
    }

    /** @param undo a snapshot of the volume to take first, or null. No write can come between the two */
    public record RollBack(String snapshot, @Nullable Snapshot undo) implements CatalogChange {

        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry source = state.snapshot(snapshot);
            VolumeEntry volume = state.volume(source.volumeName());
            if (volume.deleted() && undo != null) {
                throw CatalogException.invalid(
                        "volume '" + volume.name() + "' was deleted, so it has nothing to save: leave out --save-as");
            }
            VolumeSpec spec = volume.spec().withSize(source.spec().size());
            return (undo == null ? state : undo.applyTo(state))
                    .withVolume(volume.name(), volume.with(spec).withDeleted(false))
                    .withIntent(new StoreChange.Branch(spec, source.id()));
        }
    }

    public record Resize(String name, long size, boolean force) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.withContent(Names.check("volume", name));
            VolumeEntry.checkGeometry(size, entry.spec().blockSize());
            if (size < entry.spec().size() && !force) {
                throw CatalogException.needsForce(
                        "shrinking volume '" + entry.name() + "' destroys what lies beyond the new size");
            }
            if (size < entry.spec().size() && size % Volume.PHYSICAL_BLOCK != 0) {
                throw CatalogException.invalid("a volume shrinks to a multiple of 4 KiB only");
            }
            return size == entry.spec().size()
                    ? state
                    : state.withVolume(entry.name(), entry.with(entry.spec().withSize(size)))
                            .withIntent(new StoreChange.Resize(entry.id(), size));
        }
    }

    /** Sets a volume's rate limits. A limit that is null is left unchanged, and a limit of 0 is removed. */
    public record Limit(
            String name, @Nullable Long iops, @Nullable Long bandwidth) implements CatalogChange {

        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(name);
            return state.withVolume(entry.name(), applyTo(entry));
        }

        VolumeEntry applyTo(VolumeEntry entry) {
            RateLimits limits = new RateLimits(
                    iops == null ? entry.limits().iops() : iops,
                    bandwidth == null ? entry.limits().bandwidth() : bandwidth);
            CapRule.objection(limits.iops(), limits.bandwidth()).ifPresent(objection -> {
                throw CatalogException.invalid(objection);
            });
            return entry.with(limits);
        }
    }

    /**
     * Deletes a volume or a snapshot. With {@code force}, its exports and snapshots are deleted too. Its clones are
     * kept.
     */
    public record Delete(String name, boolean force) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(name);
            List<VolumeEntry> doomed = Stream.concat(Stream.of(entry), state.snapshotsOf(entry.name()).stream())
                    .toList();
            if (!force && state.exports().containsKey(entry.name())) {
                throw exported(entry);
            }
            if (!force && doomed.size() > 1) {
                throw CatalogException.needsForce(
                        "volume '" + entry.name() + "' has snapshots, which would be deleted with it");
            }
            VolumeEntry volume = state.volumeOf(entry);
            if (entry.isSnapshot()
                    && volume.deleted()
                    && state.snapshotsOf(volume.name()).size() == 1) {
                return new Delete(volume.name(), true).applyTo(state);
            }
            List<Long> ids = doomed.stream().map(VolumeEntry::id).toList();
            Set<Long> gone = Set.copyOf(ids);
            return MoveChanges.forget(state, doomed)
                    .withoutVolumes(one -> gone.contains(one.id()))
                    .withIntent(new StoreChange.Delete(ids, volume.id()));
        }
    }

    /**
     * Deletes a volume's data, and keeps its snapshots. A snapshot is placed, moved and named with its volume, so the
     * volume's entry stays until the last of them is deleted. It is rolled back to an empty snapshot of the smallest size, which frees its blocks in the background.
     *
     * @param force to delete its export too
     */
    public record DeleteKeepingSnapshots(String name, boolean force) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry volume = state.volume(Names.check("volume", name));
            if (volume.deleted()) {
                return state;
            }
            if (!force && state.exports().containsKey(volume.name())) {
                throw exported(volume);
            }
            // No further backup will need a base.
            CatalogState next = new PruneBackupSnapshots(volume.wwid(), Long.MAX_VALUE)
                    .applyTo(state.withExport(volume.name(), null)
                            .withVolume(volume.name(), volume.withBackups(Map.of())));
            if (next.snapshotsOf(volume.name()).isEmpty()) {
                return new Delete(name, false).applyTo(next);
            }
            VolumeSpec small = volume.spec().withSize(Volume.PHYSICAL_BLOCK);
            VolumeSpec empty = small.withId(next.header().nextIdIn(volume.group()));
            next = next.withVolume(volume.name(), next.volume(name).with(small).withDeleted(true))
                    .with(next.header().afterTakingId())
                    .withIntent(Placement.DEFAULT.create(next, empty, volume));
            return cloneVolume(next, empty.id(), small)
                    .withIntent(new StoreChange.Delete(List.of(empty.id()), volume.id()));
        }
    }

    private static CatalogException exported(VolumeEntry entry) {
        return CatalogException.needsForce("'" + entry.name() + "' is exported, and its hosts would lose it");
    }

    /**
     * Deletes the snapshots that were taken for a volume's backups, other than those that a later backup needs.
     *
     * @param wwid the volume's
     * @param before only snapshots with a lower serial number are deleted, since the backup of a later one may be waiting
     */
    public record PruneBackupSnapshots(String wwid, long before) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.requireWwid(wwid);
            return deleteAll(
                    state,
                    state.snapshotsOf(entry.name()).stream()
                            .filter(snapshot ->
                                    VolumeEntry.MADE_FOR_BACKUP.equals(snapshot.madeBy()) && snapshot.serial() < before)
                            .filter(snapshot -> !BackupMark.isNeeded(entry, snapshot)
                                    && !state.exports().containsKey(snapshot.name()))
                            .toList());
        }
    }

    /** Sets the space limit and its warning threshold. A field that is null is left unchanged. */
    public record LimitSpace(@Nullable Long bytes, @Nullable Integer warnPercent) implements CatalogChange {
        private static final int MAX_PERCENT = 100;

        @Override
        public CatalogState applyTo(CatalogState state) {
            SpaceLimit before = state.header().space();
            SpaceLimit limit = new SpaceLimit(
                    bytes == null ? before.bytes() : bytes, warnPercent == null ? before.warnPercent() : warnPercent);
            if ((limit.bytes() != 0 && limit.bytes() < Volume.MAX_TRANSFER)
                    || limit.warnPercent() < 1
                    || limit.warnPercent() > MAX_PERCENT) {
                throw CatalogException.invalid(
                        "the limit is 0 for none, or else at least 1 MiB, and the warning comes at 1 to 100 percent");
            }
            return state.with(state.header().with(limit));
        }
    }
}
