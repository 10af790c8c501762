package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;

/**
 * Rebuilds one consistent snapshot tree from damaged metadata, in which any key may be missing or stale. It never
 * guesses an epoch's parent, because a wrong guess would show one clone the data of another.
 */
public final class TreeSalvage {
    private static final int SECTOR = 512;

    private final SnapshotTree tree;
    private final SortedMap<Long, SnapshotTree.StoredEpoch> stored = new TreeMap<>();
    /** For each layer number that has pages, the highest page index. */
    private final SortedMap<Long, Long> lastPages = new TreeMap<>();

    private final List<StoredVolume.Row> found = new ArrayList<>();
    private final List<StoredVolume.Row> volumes = new ArrayList<>();
    private final Map<Long, Epoch> epochs = new TreeMap<>();
    private final Set<Long> madeUp = new HashSet<>();
    private final Set<Long> cutOff = new HashSet<>();
    private boolean hasGarbage;

    public TreeSalvage(long id) {
        tree = new SnapshotTree(id, new WrittenPages());
    }

    public void noteTree(byte[] value) {
        hasGarbage = SnapshotTree.needsReclaim(value);
    }

    public void noteEpoch(long number, byte[] value) {
        stored.put(number, SnapshotTree.StoredEpoch.read(ByteBuffer.wrap(value)));
    }

    public void notePage(long layer, long index) {
        lastPages.merge(layer, index, Math::max);
    }

    public void noteVolume(StoredVolume.Row volume) {
        found.add(volume);
    }

    /**
     * Rebuilds the tree, and returns its volumes and snapshots.
     *
     * @param nextSequence a sequence number above every one in the map
     * @param freshId supplies ids that no catalog has used
     */
    public List<StoredVolume.Row> rebuild(long nextSequence, LongSupplier freshId) {
        supplyMissingEpochs();
        buildTree();
        found.forEach(volume -> attach(volume, nextSequence));
        adoptLeaves(freshId);
        // Release children before their parents, so that whole unused branches are removed.
        for (Epoch epoch : tree.epochs().stream()
                .sorted(Comparator.comparingLong(epoch -> -epoch.id))
                .toList()) {
            if (!epoch.inUse && tree.epochs().contains(epoch)) {
                tree.release(epoch, tree.id);
            }
        }
        return volumes;
    }

    /** The volumes and snapshots whose chain of epochs is broken. */
    public Set<Long> cutOff() {
        return cutOff;
    }

    /** Gives each map entry a slot that no other entry has. */
    public interface SlotClaims {
        long claim(long slot) throws IOException;
    }

    /**
     * After {@link #rebuild}: the highest sequence number that comes before the first one of any of the tree's epochs.
     */
    public long lastSequenceBeforeEpochs() {
        return tree.epochs().stream()
                .mapToLong(epoch -> epoch.firstSequence - 1)
                .max()
                .orElse(0);
    }

    /** After {@link #rebuild}: rewrites the tree's pages, recounts its epochs, and adds the tree to {@code changes}. */
    public void save(Metadata metadata, SlotClaims slots, MetadataBatch changes) throws IOException {
        StoredPage.forEach(metadata, tree, page -> rewrite(metadata, page, slots));
        tree.finishReclaim();
        tree.save(changes);
    }

    /** Stores each epoch's entries under its first layer, as a reclaim pass would, and counts them. */
    private void rewrite(Metadata metadata, StoredPage page, SlotClaims slots) throws IOException {
        MetadataBatch changes = new MetadataBatch();
        page.layers().keySet().forEach(layer -> changes.delete(Keys.of(Keys.MAP, tree.id(), page.index(), layer)));
        Map<Epoch, Layer> layers = page.byEpoch(tree, garbage -> {});
        for (Map.Entry<Epoch, Layer> own : layers.entrySet()) {
            Epoch epoch = own.getKey();
            Layer layer = own.getValue();
            // An entry's sequence number tells which epoch owns it, so clamp the number to this epoch's range.
            long end = epoch.children.stream()
                    .mapToLong(child -> child.firstSequence)
                    .min()
                    .orElse(Long.MAX_VALUE);
            for (int entry : layer.present.stream().toArray()) {
                layer.sequences[entry] = Math.min(Math.max(layer.sequences[entry], epoch.firstSequence), end - 1);
                if (layer.withData.get(entry)) {
                    layer.slots[entry] = slots.claim(layer.slots[entry]);
                }
            }
            TreeAudit.recount(epoch, layers, epoch);
            changes.put(Keys.of(Keys.MAP, tree.id(), page.index(), epoch.layers.get(0)), layer.encode());
        }
        metadata.write(changes);
    }

    private void supplyMissingEpochs() {
        Set<Long> owned = stored.values().stream()
                .flatMap(epoch -> epoch.layers().stream())
                .collect(Collectors.toSet());
        Set<Long> missing = new TreeSet<>(hasGarbage ? Set.of() : lastPages.keySet());
        found.forEach(volume -> missing.add(volume.head()));
        stored.values().forEach(epoch -> missing.add(epoch.parent()));
        missing.remove(SnapshotTree.NO_PARENT);
        missing.removeAll(owned);
        missing.stream().filter(number -> !stored.containsKey(number)).forEach(madeUp::add);
        missing.forEach(number -> stored.putIfAbsent(
                number, new SnapshotTree.StoredEpoch(SnapshotTree.NO_PARENT, 0, 0, List.of(number))));
    }

    private void buildTree() {
        // If two epochs claim a layer, the later epoch has absorbed the earlier in a merge, and the earlier key is
        // stale.
        Map<Long, Long> owners = new HashMap<>();
        stored.forEach((number, epoch) -> epoch.layers().forEach(layer -> owners.put(layer, number)));
        stored.forEach((number, row) -> {
            List<Long> layers = row.layers().stream()
                    .filter(layer -> number.equals(owners.get(layer)))
                    .toList();
            if (!layers.isEmpty()) {
                Epoch parent = epochs.get(row.parent());
                Epoch epoch = new Epoch(
                        number,
                        parent == null
                                ? VolumeTable.FIRST_SEQUENCE
                                : Math.max(row.firstSequence(), parent.firstSequence),
                        layers);
                tree.adopt(epoch, parent);
                epochs.put(number, epoch);
            }
        });
    }

    private void attach(StoredVolume.Row volume, long nextSequence) {
        Epoch head = epochs.get(volume.head());
        if (head == null) {
            return;
        }
        boolean shared = !head.children.isEmpty()
                || found.stream().anyMatch(other -> !other.equals(volume) && other.head() == volume.head());
        if (shared && !volume.snapshot()) {
            head = tree.branch(head, Math.max(nextSequence, head.firstSequence));
        }
        // Only epoch 1 is a true root. Any other epoch that had to be made up has lost its link to its parent.
        if (head.ancestry().anyMatch(epoch -> madeUp.contains(epoch.id) && epoch.id > 1)) {
            cutOff.add(volume.spec().id());
        }
        head.inUse = true;
        volumes.add(new StoredVolume.Row(volume.spec(), volume.snapshot(), tree.id, head.id));
    }

    /** Gives each leaf epoch that has data but has lost its volume a new volume, just large enough for the data. */
    private void adoptLeaves(LongSupplier freshId) {
        List<Epoch> leaves =
                tree.epochs().stream().filter(epoch -> epoch.children.isEmpty()).toList();
        for (Epoch leaf : leaves) {
            long pages = leaf.ancestry()
                    .flatMap(epoch -> epoch.layers.stream())
                    .mapToLong(layer -> lastPages.getOrDefault(layer, -1L) + 1)
                    .max()
                    .orElse(0);
            if (!leaf.inUse && pages > 0) {
                // A tree has the id of its first volume. If that volume still exists, a sole leaf must be its head.
                // A tree that was copied here has the id of a temporary volume instead.
                long id = leaves.size() == 1
                                && !VolumeSpec.isLocal(tree.id)
                                && found.stream().allMatch(StoredVolume.Row::snapshot)
                        ? tree.id
                        : freshId.getAsLong();
                leaf.inUse = true;
                volumes.add(new StoredVolume.Row(
                        new VolumeSpec(id, pages * Layer.ENTRIES * Block.SIZE, SECTOR, false),
                        false,
                        tree.id,
                        leaf.id));
            }
        }
    }
}
