package io.blocklane.internal.server.catalog;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Finds the volumes that go along when a volume moves to another group. */
final class Companions {
    private Companions() {}

    /**
     * Returns the volume, the clones of its snapshots, the volumes that share a target with it or with one of its
     * snapshots, and in turn their companions. A clone does not take its origin along.
     */
    static List<VolumeEntry> of(CatalogState state, VolumeEntry volume) {
        Map<String, List<VolumeEntry>> clones = state.volumes().values().stream()
                .filter(entry -> entry.origin() != null && entry.group() == volume.group())
                .collect(Collectors.groupingBy(entry -> requireNonNull(entry.origin())));
        Map<String, List<Export>> unvisitedTargets = state.exports().values().stream()
                .collect(Collectors.groupingBy(Export::target, HashMap::new, Collectors.toList()));
        SortedMap<String, VolumeEntry> found = new TreeMap<>();
        Deque<VolumeEntry> pending = new ArrayDeque<>(List.of(volume));
        while (!pending.isEmpty()) {
            VolumeEntry entry = pending.remove();
            if (found.putIfAbsent(entry.name(), entry) != null) {
                continue;
            }
            pending.add(state.volumeOf(entry));
            pending.addAll(state.snapshotsOf(entry.name()));
            // A snapshot that is younger than the clone only has the name of the clone's origin.
            clones.getOrDefault(entry.name(), List.of()).stream()
                    .filter(clone -> clone.id() > entry.id())
                    .forEach(pending::add);
            Optional.ofNullable(state.exports().get(entry.name()))
                    .map(export -> unvisitedTargets.remove(export.target()))
                    .ifPresent(luns -> luns.forEach(lun -> pending.add(state.volume(lun.volume()))));
        }
        return found.values().stream().filter(entry -> !entry.isSnapshot()).toList();
    }
}
