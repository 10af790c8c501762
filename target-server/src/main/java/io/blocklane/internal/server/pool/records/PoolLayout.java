package io.blocklane.internal.server.pool.records;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.JsonRecords;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pool's drives, and where every volume is, at one moment. Immutable. */
public final class PoolLayout {
    public static final PoolLayout EMPTY = new PoolLayout(Map.of(), Map.of(), SyncPoint.NONE);

    static final JsonRecords<DriveEntry> DRIVES = new JsonRecords<>("pool/drive/", DriveEntry.class);
    private static final JsonRecords<VolumeSet> SETS = new JsonRecords<>("pool/set/", VolumeSet.class);
    private static final JsonRecords<SyncPoint> SYNC_POINT = new JsonRecords<>("pool/sync-point", SyncPoint.class);

    private final Map<String, DriveEntry> drives;
    private final Map<String, VolumeSet> sets;
    private final SyncPoint syncPoint;

    /** Built on first use, because most layouts are only a step towards another. */
    private volatile @Nullable Map<Long, VolumeSet> byMember;

    private PoolLayout(Map<String, DriveEntry> drives, Map<String, VolumeSet> sets, SyncPoint syncPoint) {
        this.drives = drives;
        this.sets = sets;
        this.syncPoint = syncPoint;
    }

    public static PoolLayout load(Records records) throws IOException {
        return new PoolLayout(
                DRIVES.load(records),
                SETS.load(records),
                SYNC_POINT.load(records).getOrDefault("", SyncPoint.NONE));
    }

    public List<Records.Edit> editsSince(PoolLayout before) {
        return Stream.of(
                        DRIVES.edits(before.drives, drives),
                        SETS.edits(before.sets, sets),
                        SYNC_POINT.edits(Map.of("", before.syncPoint), Map.of("", syncPoint)))
                .flatMap(List::stream)
                .toList();
    }

    /** In the order of their names. */
    public List<DriveEntry> drives() {
        return drives.values().stream()
                .sorted(Comparator.comparing(DriveEntry::name))
                .toList();
    }

    public Optional<DriveEntry> drive(String id) {
        return Optional.ofNullable(drives.get(id));
    }

    public DriveEntry driveNamed(String name) {
        return drives.values().stream()
                .filter(drive -> drive.name().equals(Names.fold(name)))
                .findAny()
                .orElseThrow(() -> noSuchDrive(name));
    }

    public static CatalogException noSuchDrive(String name) {
        return CatalogException.notFound("there is no drive " + Names.quote(name) + ": see `blocklane drive list`");
    }

    public String nameOf(String drive) {
        return drive(drive).map(DriveEntry::name).orElse(drive);
    }

    public List<String> namesOf(List<String> ids) {
        return ids.stream().map(this::nameOf).toList();
    }

    public Collection<VolumeSet> sets() {
        return sets.values();
    }

    public Optional<VolumeSet> set(long id) {
        return Optional.ofNullable(sets.get(Long.toString(id)));
    }

    public Optional<VolumeSet> setOf(long member) {
        Map<Long, VolumeSet> index = byMember;
        if (index == null) {
            Map<Long, VolumeSet> built = new HashMap<>();
            sets.values().forEach(set -> set.members().keySet().forEach(id -> built.put(id, set)));
            byMember = built;
            index = built;
        }
        return Optional.ofNullable(index.get(member));
    }

    /** The sets of these volumes and snapshots, each once. */
    public Collection<VolumeSet> setsOf(Collection<Long> members) {
        Map<Long, VolumeSet> found = new LinkedHashMap<>();
        members.forEach(member -> setOf(member).ifPresent(set -> found.putIfAbsent(set.id(), set)));
        return found.values();
    }

    public SyncPoint syncPoint() {
        return syncPoint;
    }

    public PoolLayout with(SyncPoint next) {
        return new PoolLayout(drives, sets, next);
    }

    public PoolLayout with(DriveEntry drive) {
        Map<String, DriveEntry> next = new TreeMap<>(drives);
        next.put(drive.id(), drive);
        return new PoolLayout(next, sets, syncPoint);
    }

    public PoolLayout withoutDrive(String id) {
        Map<String, DriveEntry> next = new TreeMap<>(drives);
        next.remove(id);
        Map<String, Long> sequences = new TreeMap<>(syncPoint.sequences());
        sequences.remove(id);
        return new PoolLayout(next, sets, new SyncPoint(sequences, syncPoint.clean()));
    }

    /** Adds or replaces sets. One without members is removed. */
    public PoolLayout with(Collection<VolumeSet> changed) {
        Map<String, VolumeSet> next = new TreeMap<>(sets);
        changed.forEach(set -> next.compute(
                Long.toString(set.id()), (key, old) -> set.members().isEmpty() ? null : set));
        return changed.isEmpty() ? this : new PoolLayout(drives, next, syncPoint);
    }

    /** Does nothing if the set has been deleted. */
    public PoolLayout edit(long set, Consumer<VolumeSetEditor> change) {
        return with(set(set).stream().map(found -> found.edit(change)).toList());
    }
}
