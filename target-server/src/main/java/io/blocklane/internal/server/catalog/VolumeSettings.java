package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/** The changes to a volume's name, labels and cache mode. */
public final class VolumeSettings {
    private VolumeSettings() {}

    /** Renames a volume with its snapshots. Its WWID and its target stay as they are, so hosts notice nothing. */
    public record Rename(String name, String newName) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            String from = state.volume(Names.check("volume", name)).name();
            String to = Names.check("volume", newName);
            if (!to.equals(from) && state.volumes().containsKey(to)) {
                throw CatalogException.conflict("volume '" + to + "' already exists");
            }
            UnaryOperator<String> rename =
                    old -> old.split("@", 2)[0].equals(from) ? to + old.substring(from.length()) : old;
            SortedMap<String, VolumeEntry> volumes = new TreeMap<>();
            state.volumes().forEach((old, entry) -> volumes.put(rename.apply(old), entry.renamed(rename)));
            SortedMap<String, Export> exports = new TreeMap<>();
            state.exports()
                    .forEach((old, export) -> exports.put(
                            rename.apply(old),
                            new Export(rename.apply(old), export.target(), export.lun(), export.grants())));
            CatalogState next = state.withVolumes(volumes).withExports(exports);
            for (Schedule schedule : state.schedules().values()) {
                List<String> names = schedule.plan().volumes().stream()
                        .map(rename)
                        .distinct()
                        .sorted()
                        .toList();
                next = next.withSchedule(
                        schedule.name(), schedule.with(schedule.plan().withVolumes(names)));
            }
            return next;
        }
    }

    /** @param removed the keys of the labels to take away */
    public record Label(String name, Map<String, String> added, List<String> removed) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(Names.check("volume", name));
            Map<String, String> labels = new TreeMap<>(entry.labels());
            removed.forEach(key -> labels.remove(Names.fold(key)));
            labels.putAll(added);
            return state.withVolume(entry.name(), entry.withLabels(Labels.of(labels)));
        }
    }

    /**
     * Changes the cache mode by replacing the volume with a clone of itself. The snapshot that this takes puts every
     * acknowledged write on disk. No host may be attached: one that has been told that there is no cache never flushes.
     */
    public record SetCacheMode(String name, boolean writeBack) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(Names.check("volume", name));
            VolumeSpec spec = VolumeChanges.newSpec(
                    entry.id(), entry.spec().size(), entry.spec().blockSize(), writeBack);
            return spec.equals(entry.spec())
                    ? state
                    : VolumeChanges.cloneVolume(state.withVolume(entry.name(), entry.with(spec)), entry.id(), spec);
        }
    }
}
