package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The changes to volumes and snapshots. */
public final class VolumeChanges {
    static final int MAX_VOLUMES = 4096;
    static final int MAX_SNAPSHOTS = 16_384;
    static final int MAX_SNAPSHOTS_OF_ONE = 1024;

    private VolumeChanges() {}

    /** @param origin the snapshot to clone, if any */
    public record Create(
            String name,
            String wwid,
            long size,
            int blockSize,
            boolean writeBack,
            @Nullable String origin,
            Placement placement)
            implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            String key = Names.check("volume", name);
            VolumeEntry.checkGeometry(size, blockSize);
            VolumeEntry source = origin == null ? null : state.snapshot(origin);
            if (source != null
                    && (size < source.spec().size()
                            || blockSize != source.spec().blockSize())) {
                throw CatalogException.invalid("a clone has its snapshot's block size, and at least its size");
            }
            if (source != null && placement.drives() != null) {
                throw CatalogException.invalid(
                        "a clone shares its snapshot's blocks, and so its drives and its number of copies");
            }
            VolumeEntry existing = state.volumes().get(key);
            Placement.Choice place = placement.choose(state, existing == null ? source : existing);
            VolumeSpec spec = newSpec(
                    existing == null ? state.header().nextIdIn(place.group()) : existing.id(),
                    size,
                    blockSize,
                    writeBack);
            VolumeEntry entry =
                    new VolumeEntry(key, wwid, spec, RateLimits.NONE, source == null ? null : source.name(), null);
            if (existing == null) {
                return add(place.state(), entry)
                        .withIntent(
                                source == null
                                        ? placement.create(state, spec, null)
                                        : new StoreChange.Branch(spec, source.id()));
            }
            if (!existing.spec().equals(spec) || !Objects.equals(existing.origin(), entry.origin())) {
                throw CatalogException.conflict("volume '" + key + "' already exists, with other settings");
            }
            return state;
        }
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
            CatalogState state, String name, String wwid, VolumeSpec of, VolumeEntry.Moment moment) {
        return add(
                state,
                new VolumeEntry(
                        Names.checkSnapshot(name),
                        wwid,
                        new VolumeSpec(
                                state.header().nextIdIn(VolumeSpec.groupOf(of.id())), of.size(), of.blockSize(), false),
                        RateLimits.NONE,
                        null,
                        moment));
    }

    /** @param wwids the WWID of each new snapshot, by its name in the form {@code VOLUME@SNAPSHOT} */
    public record Snapshot(SortedMap<String, String> wwids, long takenAt) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            CatalogState next = state;
            Map<Long, Long> sources = new TreeMap<>();
            for (Map.Entry<String, String> snapshot : wwids.entrySet()) {
                VolumeEntry volume =
                        state.volume(Names.checkSnapshot(snapshot.getKey()).split("@", 2)[0]);

                sources.put(next.header().nextIdIn(volume.group()), volume.id());
                next = addSnapshot(
                        next,
                        snapshot.getKey(),
                        snapshot.getValue(),
                        volume.spec(),
                        new VolumeEntry.Moment(snapshot.getValue(), takenAt));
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

    public record RollBack(String snapshot) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry source = state.snapshot(snapshot);
            VolumeEntry volume = state.volume(source.volumeName());
            VolumeSpec spec = volume.spec().withSize(source.spec().size());
            return state.withVolume(volume.name(), volume.with(spec))
                    .withIntent(new StoreChange.Branch(spec, source.id()));
        }
    }

    public record Resize(String name, long size, boolean force) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(Names.check("volume", name));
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
        // With lower limits, a host's queued commands would time out.
        private static final long MIN_IOPS = 10;
        private static final long MIN_BANDWIDTH = 1 << 20;

        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(name);
            return state.withVolume(entry.name(), applyTo(entry));
        }

        VolumeEntry applyTo(VolumeEntry entry) {
            RateLimits limits = new RateLimits(
                    iops == null ? entry.limits().iops() : iops,
                    bandwidth == null ? entry.limits().bandwidth() : bandwidth);
            if ((limits.iops() != 0 && limits.iops() < MIN_IOPS)
                    || (limits.bandwidth() != 0 && limits.bandwidth() < MIN_BANDWIDTH)) {
                throw CatalogException.invalid(
                        "a cap is 0 for none, or else at least " + MIN_IOPS + " IOPS or 1 MiB a second");
            }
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
                throw CatalogException.needsForce("'" + entry.name() + "' is exported, and its hosts would lose it");
            }
            if (!force && doomed.size() > 1) {
                throw CatalogException.needsForce(
                        "volume '" + entry.name() + "' has snapshots, which would be deleted with it");
            }
            List<Long> ids = doomed.stream().map(VolumeEntry::id).toList();
            Set<Long> gone = Set.copyOf(ids);
            return MoveChanges.forget(state, doomed)
                    .withoutVolumes(one -> gone.contains(one.id()))
                    .withIntent(new StoreChange.Delete(
                            ids, state.volume(entry.volumeName()).id()));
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
