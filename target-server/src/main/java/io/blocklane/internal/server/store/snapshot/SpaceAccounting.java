package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.volume.VolumeSpace;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Computes the space usage of volumes from their epochs' counters, without reading the map. Safe for any thread. */
public record SpaceAccounting(VolumeTable volumes) {
    public VolumeSpace of(long id, List<Long> snapshotIds) {
        StoredVolume volume = volumes.get(id);
        if (volume == null) {
            return VolumeSpace.NONE;
        }
        Map<SnapshotTree, Set<Epoch>> snapshots = new HashMap<>(Map.of(volume.tree(), new HashSet<>()));
        for (long snapshotId : snapshotIds) {
            StoredVolume snapshot = volumes.get(snapshotId);
            if (snapshot != null) {
                snapshots
                        .computeIfAbsent(snapshot.tree(), unused -> new HashSet<>())
                        .add(snapshot.head());
            }
        }
        long held = 0;
        long garbage = 0;
        for (Map.Entry<SnapshotTree, Set<Epoch>> tree : snapshots.entrySet()) {
            synchronized (tree.getKey()) {
                held += held(
                        tree.getKey() == volume.tree()
                                ? volume.head().ancestry().toList()
                                : List.of(),
                        tree.getValue());
                garbage += tree.getKey().garbageOf(id);
            }
        }
        synchronized (volume.tree()) {
            Epoch head = volume.head();
            long live = liveBlocks(head, new HashMap<>());
            return new VolumeSpace(
                    live * Block.SIZE, exclusiveBlocks(head) * Block.SIZE, held * Block.SIZE, garbage * Block.SIZE);
        }
    }

    /** Returns the space of each snapshot. Each epoch is summed once, however many of the snapshots descend from it. */
    public List<VolumeSpace> ofSnapshots(List<Long> ids) {
        Map<SnapshotTree, List<StoredVolume>> trees = ids.stream()
                .map(volumes::get)
                .filter(Objects::nonNull)
                .collect(Collectors.groupingBy(StoredVolume::tree));
        Map<Long, VolumeSpace> spaces = new HashMap<>();
        trees.forEach((tree, snapshots) -> {
            Map<Epoch, Long> known = new HashMap<>();
            synchronized (tree) {
                for (StoredVolume snapshot : snapshots) {
                    long id = snapshot.spec().id();
                    spaces.put(
                            id,
                            new VolumeSpace(
                                    liveBlocks(snapshot.head(), known) * Block.SIZE,
                                    exclusiveBlocks(snapshot.head()) * Block.SIZE,
                                    0,
                                    tree.garbageOf(id) * Block.SIZE));
                }
            }
        });
        return ids.stream().map(id -> spaces.getOrDefault(id, VolumeSpace.NONE)).toList();
    }

    /** @param known the live block counts of the epochs summed so far; this method adds to it */
    private static long liveBlocks(Epoch head, Map<Epoch, Long> known) {
        Deque<Epoch> unknown = new ArrayDeque<>();
        Epoch ancestor = head;
        for (; ancestor != null && !known.containsKey(ancestor); ancestor = ancestor.parent) {
            unknown.push(ancestor);
        }
        long live = known.getOrDefault(ancestor, 0L);
        for (Epoch epoch : unknown) {
            live += epoch.blocks.get() - epoch.hiddenTotal();
            known.put(epoch, live);
        }
        return live;
    }

    private static long exclusiveBlocks(Epoch head) {
        return switch (head.children.size()) {
            case 0 -> head.blocks.get();
            case 1 -> head.children.get(0).hiddenOf(head);
            default -> 0;
        };
    }

    /**
     * Counts the blocks that only a volume's snapshots hold: those on branches that rollbacks abandoned, and those that
     * the volume has hidden since a snapshot. Blocks that another volume's snapshot keeps anyway do not count.
     *
     * @param path the epochs from the volume's head up to the root
     */
    private static long held(List<Epoch> path, Set<Epoch> snapshots) {
        Set<Epoch> onPath = new HashSet<>(path);
        Set<Epoch> visited = new HashSet<>();
        Predicate<Epoch> ours = epoch -> !epoch.inUse || snapshots.contains(epoch);
        long blocks = 0;
        for (Epoch snapshot : snapshots) {
            for (Epoch epoch = snapshot;
                    epoch != null && visited.add(epoch) && !onPath.contains(epoch);
                    epoch = epoch.parent) {
                blocks += ours.test(epoch) ? epoch.blocks.get() : 0;
            }
        }
        int top = IntStream.range(0, path.size())
                .filter(i -> visited.contains(path.get(i)))
                .max()
                .orElse(0);
        return blocks
                + path.subList(0, top).stream()
                        .flatMap(epoch -> epoch.hidden.entrySet().stream())
                        .filter(hidden -> ours.test(hidden.getKey()))
                        .mapToLong(hidden -> hidden.getValue().get())
                        .sum();
    }

    public boolean isUnchangedSince(long id, long snapshotId) {
        StoredVolume volume = volumes.get(id);
        StoredVolume snapshot = volumes.get(snapshotId);
        if (volume == null
                || snapshot == null
                || volume.spec().size() != snapshot.spec().size()) {
            return false;
        }
        synchronized (volume.tree()) {
            return volume.head()
                    .ancestry()
                    .dropWhile(epoch -> epoch != snapshot.head() && epoch.blocks.get() == 0 && epoch.hiddenTotal() == 0)
                    .findFirst()
                    .equals(Optional.of(snapshot.head()));
        }
    }

    public long reclaimingBytes() {
        return volumes.trees().stream().mapToLong(SnapshotTree::garbage).sum() * Block.SIZE;
    }
}
