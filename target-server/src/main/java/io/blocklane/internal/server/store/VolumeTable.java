package io.blocklane.internal.server.store;

import io.blocklane.internal.server.volume.VolumeChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** The volumes of a store, and their families. Only the writer changes it. */
final class VolumeTable {
    /** A root owns every sequence number. The current one may be used again after a crash, unless a checkpoint has it. */
    static final long FIRST_SEQUENCE = 1;

    private final Store store;
    private final Metadata metadata;
    private final Sweeper sweeper;
    private final Map<Long, StoredVolume> byId = new ConcurrentHashMap<>();
    private final Map<Long, Family> families = new ConcurrentSkipListMap<>();
    private final Set<Long> unsaved = new HashSet<>();

    VolumeTable(Store store, Metadata metadata, Sweeper sweeper) throws IOException {
        this.store = store;
        this.metadata = metadata;
        this.sweeper = sweeper;
        families.putAll(loadFamilies(metadata));
        for (Map.Entry<Long, byte[]> stored : load(metadata, Keys.VOLUME).entrySet()) {
            byId.put(stored.getKey(), StoredVolume.decode(store, families, stored.getKey(), stored.getValue()));
        }
        families.values().stream().filter(Family::needsSweepAtStart).forEach(sweeper::start);
    }

    static Map<Long, Family> loadFamilies(Metadata metadata) throws IOException {
        Map<Long, Family> families = new HashMap<>();
        for (Map.Entry<Long, byte[]> stored : load(metadata, Keys.FAMILY).entrySet()) {
            families.put(stored.getKey(), Family.load(metadata, stored.getKey(), stored.getValue()));
        }
        return families;
    }

    static Map<Long, byte[]> load(Metadata metadata, byte kind) throws IOException {
        Map<Long, byte[]> stored = new HashMap<>();
        metadata.scan(Keys.of(kind), Keys.end(kind), (key, value) -> {
            stored.put(Keys.number(key, 0), value);
            return true;
        });
        return stored;
    }

    @Nullable
    StoredVolume get(long id) {
        return byId.get(id);
    }

    StoredVolume require(long id) throws IOException {
        StoredVolume volume = byId.get(id);
        if (volume == null) {
            throw new IOException("the volume or snapshot was deleted meanwhile");
        }
        return volume;
    }

    Set<Long> ids() {
        return Set.copyOf(byId.keySet());
    }

    Collection<Family> families() {
        return families.values();
    }

    List<StoredVolume> membersOf(Family family) {
        return byId.values().stream()
                .filter(volume -> volume.family() == family)
                .toList();
    }

    /** It shares nothing with the other volumes, so it needs no checkpoint. Sync the metadata, then {@link #open} it. */
    StoredVolume create(VolumeSpec spec) throws IOException {
        Family family = new Family(spec.id());
        StoredVolume volume = new StoredVolume(store, spec, family, family.branch(null, FIRST_SEQUENCE), false);
        Changes changes = new Changes().put(Keys.of(Keys.VOLUME, spec.id()), volume.encode());
        family.save(changes);
        metadata.write(changes);
        return volume;
    }

    void open(StoredVolume created) {
        families.put(created.family().id, created.family());
        byId.put(created.spec().id(), created);
    }

    /** Within a checkpoint, once that has the cached pages. If it throws, nothing has changed. */
    void restructure(VolumeChange change, long nextSequence) throws IOException {
        if (change instanceof VolumeChange.Snapshot snapshot) {
            snapshot(snapshot.sources(), nextSequence);
        } else if (change instanceof VolumeChange.Branch branch) {
            StoredVolume origin = require(branch.snapshot());
            StoredVolume replaced = byId.get(branch.spec().id());
            put(new StoredVolume(
                    store, branch.spec(), origin.family(), origin.family().branch(origin.head(), nextSequence), false));
            release(replaced, branch.spec().id());
        } else if (change instanceof VolumeChange.Resize resize) {
            require(resize.id()).resize(resize.size());
            unsaved.add(resize.id());
        } else if (change instanceof VolumeChange.Delete delete) {
            delete.ids().forEach(id -> release(byId.remove(id), delete.account()));
            unsaved.addAll(delete.ids());
        }
    }

    private void snapshot(Map<Long, Long> sources, long nextSequence) throws IOException {
        Map<Long, StoredVolume> volumes = new TreeMap<>();
        for (Map.Entry<Long, Long> source : sources.entrySet()) {
            if (!byId.containsKey(source.getKey())) {
                volumes.put(source.getKey(), require(source.getValue()));
            }
        }
        volumes.forEach((id, volume) -> {
            VolumeSpec spec = volume.spec();
            put(new StoredVolume(
                    store,
                    new VolumeSpec(id, spec.size(), spec.blockSize(), false),
                    volume.family(),
                    volume.head(),
                    true));
            volume.startEpoch(nextSequence);
            unsaved.add(spec.id());
        });
    }

    private void put(StoredVolume volume) {
        byId.put(volume.spec().id(), volume);
        unsaved.add(volume.spec().id());
    }

    private void release(@Nullable StoredVolume volume, long account) {
        if (volume != null) {
            volume.markDeleted();
            volume.family().release(volume.head(), account);
            sweeper.start(volume.family());
        }
    }

    void save(Changes changes) {
        for (long id : unsaved) {
            StoredVolume volume = byId.get(id);
            if (volume == null) {
                changes.delete(Keys.of(Keys.VOLUME, id));
            } else {
                changes.put(Keys.of(Keys.VOLUME, id), volume.encode());
            }
        }
        unsaved.clear();
        families.values().forEach(family -> family.save(changes));
        families.values().removeIf(Family::isGone);
    }
}
