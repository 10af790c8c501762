package io.blocklane.internal.server.backup.repository;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The list of one volume's backups. A backup exists once the index lists it, so each change of a repository takes effect in
 * one write. The bases form a forest.
 *
 * @param volume the name that the volume had at its last backup
 * @param reuploads how often a backup that was listed has been sent again. Unlike a merged layer, the new one need not cover
 *     the ranges of those that it replaces
 * @param backups in the order in which their snapshots were taken
 */
public record BackupIndex(
        @JsonProperty("volume") String volume,
        @JsonProperty("reuploads") int reuploads,
        @JsonProperty("backups") List<StoredBackup> backups) {
    static final BackupIndex EMPTY = new BackupIndex("unnamed", 0, List.of());

    /** Room for several schedules that each keep the most that they may. */
    static final int MAX_BACKUPS = 10_000;

    /**
     * An expired layer is merged into the layer above it once it is at most this many times as large. So a large layer is not
     * rewritten for each small one, and the expired layers in a row shrink by half each, which keeps them few.
     */
    private static final int MERGE_RATIO = 2;

    /** A layer this small costs more as an object of its own than its merge does. */
    private static final long SMALL_LAYER_BYTES = 64 * 1024;

    record Merge(StoredBackup lower, StoredBackup upper) {}

    public BackupIndex {
        volume = Names.check("volume", volume);
        backups = List.copyOf(backups);
        if (backups.size() > MAX_BACKUPS) {
            throw CatalogException.conflict(
                    "a repository holds at most " + MAX_BACKUPS + " backups of one volume: delete some");
        }
    }

    public List<StoredBackup> kept() {
        return backups.stream().filter(backup -> !backup.expired()).toList();
    }

    public Optional<StoredBackup> find(String id) {
        return backups.stream().filter(backup -> backup.id().equals(id)).findAny();
    }

    /** The layers that a restore of the backup applies, lowest first. The result is empty if the index lacks one of them. */
    List<StoredBackup> chainOf(String id) {
        Map<String, StoredBackup> unvisited = new HashMap<>();
        backups.forEach(backup -> unvisited.put(backup.id(), backup));
        Deque<StoredBackup> chain = new ArrayDeque<>();
        for (String next = id; next != null; next = chain.element().base()) {
            StoredBackup layer = unvisited.remove(next);
            if (layer == null) {
                return List.of();
            }
            chain.push(layer);
        }
        return List.copyOf(chain);
    }

    /** The ids of the backups whose own layers, and all layers beneath them, are sound. */
    Set<String> restorable(Predicate<StoredBackup> isSound) {
        Map<String, List<StoredBackup>> children = childrenByBase();
        Deque<StoredBackup> pending = new ArrayDeque<>(
                backups.stream().filter(backup -> backup.base() == null).toList());
        Set<String> ids = new HashSet<>();
        while (!pending.isEmpty()) {
            StoredBackup backup = pending.remove();
            if (isSound.test(backup) && ids.add(backup.id())) {
                pending.addAll(children.getOrDefault(backup.id(), List.of()));
            }
        }
        return ids;
    }

    private Map<String, List<StoredBackup>> childrenByBase() {
        return backups.stream()
                .filter(backup -> backup.base() != null)
                .collect(Collectors.groupingBy(backup -> requireNonNull(backup.base())));
    }

    /**
     * Replaces the backup of the same snapshot, or else adds this one.
     *
     * @param later the ids of snapshots that were taken after this one
     */
    BackupIndex with(StoredBackup backup, Set<String> later) {
        List<StoredBackup> next = new ArrayList<>(backups);
        if (find(backup.id()).isPresent()) {
            next.replaceAll(old -> old.id().equals(backup.id()) ? backup : old);
        } else {
            next.add(
                    (int) backups.stream()
                            .takeWhile(old -> !later.contains(old.id()))
                            .count(),
                    backup);
        }
        return new BackupIndex(volume, reuploads, next);
    }

    /** Marks backups as expired, and drops the expired layers that no kept backup builds on. */
    BackupIndex expiring(Set<String> ids) {
        Map<String, StoredBackup> byId = new LinkedHashMap<>();
        backups.forEach(backup -> byId.put(backup.id(), ids.contains(backup.id()) ? backup.asExpired() : backup));
        Set<String> needed = new HashSet<>();
        for (StoredBackup backup : byId.values()) {
            StoredBackup layer = backup.expired() ? null : backup;
            while (layer != null && needed.add(layer.id())) {
                layer = byId.get(layer.base());
            }
        }
        byId.keySet().retainAll(needed);
        return new BackupIndex(volume, reuploads, List.copyOf(byId.values()));
    }

    /** The oldest pair of restorable layers that is due to be merged. */
    Optional<Merge> nextMerge(Set<String> restorable) {
        Map<String, List<StoredBackup>> children = childrenByBase();
        return backups.stream()
                .filter(lower -> lower.expired()
                        && children.getOrDefault(lower.id(), List.of()).size() == 1)
                .map(lower -> new Merge(
                        lower, requireNonNull(children.get(lower.id())).get(0)))
                .filter(pair -> restorable.contains(pair.upper.id())
                        && pair.lower.storedBytes()
                                <= Math.max(SMALL_LAYER_BYTES, MERGE_RATIO * pair.upper.storedBytes()))
                .findFirst();
    }
}
