package io.blocklane.internal.target.store;

import io.blocklane.internal.target.volume.VolumeSpec;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The volumes of a store, deleted ones included until their space is back. Only the writer changes it. */
final class VolumeTable {
    private final Store store;
    private final Metadata metadata;
    private final Map<Long, StoredVolume> byId = new ConcurrentHashMap<>();
    private final Map<Long, Long> savedUsage = new HashMap<>();

    VolumeTable(Store store, Metadata metadata) throws IOException {
        this.store = store;
        this.metadata = metadata;
        Map<Long, byte[]> stored = new HashMap<>();
        metadata.scan(Keys.of(Keys.VOLUME), Keys.end(Keys.VOLUME), (key, value) -> {
            stored.put(Keys.number(key, 0), value);
            return true;
        });
        for (Map.Entry<Long, byte[]> entry : stored.entrySet()) {
            byId.put(entry.getKey(), StoredVolume.decode(store, metadata, entry.getKey(), entry.getValue()));
        }
    }

    @Nullable
    StoredVolume get(long id) {
        return byId.get(id);
    }

    List<StoredVolume> deleted() {
        return byId.values().stream().filter(StoredVolume::isDeleted).toList();
    }

    void create(VolumeSpec spec, long nextSequence) throws IOException {
        if (!byId.containsKey(spec.id())) {
            Changes changes = new Changes();
            StoredVolume volume = new StoredVolume(store, spec, Lineage.root(spec.id(), nextSequence, changes));
            metadata.write(changes.put(Keys.of(Keys.VOLUME, spec.id()), volume.encode(false)));
            byId.put(spec.id(), volume);
        }
    }

    void markDeleted(StoredVolume volume) throws IOException {
        metadata.write(new Changes().put(Keys.of(Keys.VOLUME, volume.spec().id()), volume.encode(true)));
        volume.markDeleted();
    }

    void save(Changes changes) {
        byId.forEach((id, volume) -> {
            if (!Objects.equals(savedUsage.put(id, volume.usedBlocks()), volume.usedBlocks())) {
                changes.putNumber(Keys.of(Keys.USAGE, id), volume.usedBlocks());
            }
        });
    }

    /** Removes every trace of a deleted volume that holds no slots. Part of a checkpoint, so no record outlives it. */
    void purge(StoredVolume volume, Changes changes) {
        long id = volume.spec().id();
        long family = volume.lineage().family();
        changes.delete(Keys.of(Keys.VOLUME, id))
                .delete(Keys.of(Keys.USAGE, id))
                .deleteRange(Keys.of(Keys.EPOCH, family), Keys.of(Keys.EPOCH, family + 1))
                .deleteRange(Keys.of(Keys.MAP, family), Keys.of(Keys.MAP, family + 1));
        byId.remove(id);
        savedUsage.remove(id);
    }
}
