package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tree of {@link Epoch}s that a volume shares with its copy-on-write snapshots and clones.
 *
 * <p>A change to the tree touches no map page, so its cost does not depend on the amount of data. When a snapshot is
 * deleted, {@link #release} removes its epoch or merges it with its only child. The {@link SnapshotReclaimer} later
 * updates the stored pages and frees the slots. An epoch that is not in use stays only while it has several children.
 *
 * <p>Only the writer thread changes the tree. It holds the tree's monitor while it changes the shape, so other threads
 * take that monitor to read it.
 */
public final class SnapshotTree {
    static final long NO_PARENT = 0;

    final long id;
    private final WrittenPages written;
    /**
     * Counts of the blocks that no epoch owns and that await reclaim, by the id of the volume they are reported under.
     */
    private final Map<Long, Long> garbage = new LinkedHashMap<>();

    private final Map<Long, Epoch> epochs = new LinkedHashMap<>();
    private final Map<Long, Epoch> byLayer = new HashMap<>();
    private final List<Long> removed = new ArrayList<>();
    private volatile long generation;
    private volatile int layerCount;
    private long nextEpoch = 1;
    private boolean needsReclaim;
    private boolean dirty = true;

    SnapshotTree(long id, WrittenPages written) {
        this.id = id;
        this.written = written;
    }

    /** The tree's id, which is the id of its first volume. */
    public long id() {
        return id;
    }

    static SnapshotTree load(Metadata metadata, long id, byte[] value, WrittenPages written) throws IOException {
        SnapshotTree tree = new SnapshotTree(id, written);
        ByteBuffer stored = ByteBuffer.wrap(value);
        tree.nextEpoch = stored.getLong();
        tree.needsReclaim = stored.getLong() != 0;
        while (stored.hasRemaining()) {
            tree.garbage.put(stored.getLong(), stored.getLong());
        }
        tree.dirty = false;
        // A parent's number is lower than its children's, so the scan loads each parent first.
        metadata.scan(Keys.of(Keys.EPOCH, id), Keys.of(Keys.EPOCH, id + 1), (key, epoch) -> {
            tree.decodeEpoch(Keys.number(key, 1), ByteBuffer.wrap(epoch));
            return true;
        });
        tree.reshaped();
        return tree;
    }

    /** The first part of an epoch's stored value. The counts of hidden blocks follow it. */
    record StoredEpoch(long parent, long firstSequence, long blocks, List<Long> layers) {
        static StoredEpoch read(ByteBuffer stored) {
            return new StoredEpoch(
                    stored.getLong(),
                    stored.getLong(),
                    stored.getLong(),
                    Stream.generate(stored::getLong).limit(stored.getLong()).toList());
        }
    }

    /** Whether the tree with this stored value may have layers that no epoch owns. */
    static boolean needsReclaim(byte[] value) {
        return ByteBuffer.wrap(value).asLongBuffer().get(1) != 0;
    }

    private void decodeEpoch(long number, ByteBuffer stored) throws IOException {
        StoredEpoch head = StoredEpoch.read(stored);
        Epoch epoch = new Epoch(number, head.firstSequence(), head.layers());
        epoch.blocks.set(head.blocks());
        while (stored.hasRemaining()) {
            epoch.hide(epoch(stored.getLong()), stored.getLong());
        }
        epoch.dirty = false;
        add(epoch, head.parent() == NO_PARENT ? null : epoch(head.parent()));
    }

    private static byte[] encode(Epoch epoch) {
        LongStream.Builder numbers = LongStream.builder()
                .add(epoch.parent == null ? NO_PARENT : epoch.parent.id)
                .add(epoch.firstSequence)
                .add(epoch.blocks.get())
                .add(epoch.layers.size());
        epoch.layers.forEach(numbers::add);
        epoch.hidden.forEach((ancestor, count) -> numbers.add(ancestor.id).add(count.get()));
        return encode(numbers);
    }

    private static byte[] encode(LongStream.Builder numbers) {
        long[] all = numbers.build().toArray();
        ByteBuffer bytes = ByteBuffer.allocate(all.length * Long.BYTES);
        bytes.asLongBuffer().put(all);
        return bytes.array();
    }

    void save(MetadataBatch changes) {
        removed.forEach(epoch -> changes.delete(Keys.of(Keys.EPOCH, id, epoch)));
        removed.clear();
        for (Epoch epoch : epochs.values()) {
            if (epoch.dirty) {
                changes.put(Keys.of(Keys.EPOCH, id, epoch.id), encode(epoch));
            }
            epoch.dirty = false;
        }
        if (isGone()) {
            changes.delete(Keys.of(Keys.TREE, id));
        } else if (dirty) {
            LongStream.Builder numbers = LongStream.builder().add(nextEpoch).add(needsReclaim ? 1 : 0);
            garbage.forEach((owningVolume, blocks) -> numbers.add(owningVolume).add(blocks));
            changes.put(Keys.of(Keys.TREE, id), encode(numbers));
        }
        dirty = false;
    }

    Epoch epoch(long number) throws IOException {
        Epoch epoch = epochs.get(number);
        if (epoch == null) {
            throw new StoreDamagedException(
                    "the metadata is inconsistent: snapshot tree " + id + " has no epoch " + number);
        }
        return epoch;
    }

    Collection<Epoch> epochs() {
        return epochs.values();
    }

    /** Returns the epoch that owns the layer, or null if that epoch has been removed. */
    @Nullable
    Epoch epochOfLayer(long layer) {
        return byLayer.get(layer);
    }

    /** A counter that rises whenever the tree's shape or layers change, and so invalidates cached lineages. */
    long generation() {
        return generation;
    }

    /** Returns the key under which a layer's page is about to be stored. An open store gets such keys only from here. */
    byte[] keyToStore(long page, long layer) {
        written.note(id, layer, page);
        return Keys.of(Keys.MAP, id, page, layer);
    }

    /** Returns the pages in which two lineages may differ, or nothing if only a scan of the map can tell. */
    Optional<BitSet> pagesBetween(Lineage one, Lineage other) {
        return written.of(
                id,
                Stream.concat(one.layers().stream(), other.layers().stream())
                        .filter(layer -> one.includes(layer) != other.includes(layer))
                        .toList());
    }

    public int layerCount() {
        return layerCount;
    }

    synchronized Lineage lineage(Epoch head) {
        return Lineage.of(head, generation);
    }

    synchronized Epoch branch(@Nullable Epoch parent, long firstSequence) {
        Epoch epoch = new Epoch(nextEpoch, firstSequence, List.of(nextEpoch));
        written.begin(id, nextEpoch);
        nextEpoch++;
        epoch.inUse = true;
        add(epoch, parent);
        dirty = true;
        reshaped();
        return epoch;
    }

    /** Adds an epoch to a tree that is being rebuilt from damaged metadata. */
    void adopt(Epoch epoch, @Nullable Epoch parent) {
        add(epoch, parent);
        nextEpoch = Math.max(nextEpoch, epoch.id + 1);
        reshaped();
    }

    private void add(Epoch epoch, @Nullable Epoch parent) {
        epoch.parent = parent;
        if (parent != null) {
            parent.children.add(epoch);
        }
        epochs.put(epoch.id, epoch);
        epoch.layers.forEach(layer -> byLayer.put(layer, epoch));
    }

    /**
     * Releases an epoch that is no longer the head of a volume or a snapshot. Unused epochs without children are
     * removed, and an unused epoch with one child is merged into that child.
     *
     * @param owningVolume the volume under which the released blocks are reported until they are reclaimed
     */
    synchronized void release(Epoch released, long owningVolume) {
        released.inUse = false;
        Epoch epoch = released;
        for (; epoch != null && !epoch.inUse && epoch.children.isEmpty(); epoch = epoch.parent) {
            garbage.merge(owningVolume, epoch.blocks.get(), Long::sum);
            epoch.layers.forEach(layer -> written.forget(id, layer));
            remove(epoch);
        }
        if (epoch != null && !epoch.inUse && epoch.children.size() == 1) {
            garbage.merge(owningVolume, epoch.children.get(0).hiddenOf(epoch), Long::sum);
            merge(epoch, epoch.children.get(0));
        }
        needsReclaim = true;
        dirty = true;
        reshaped();
    }

    private void merge(Epoch parent, Epoch child) {
        child.blocks.addAndGet(parent.blocks.get() - child.hiddenOf(parent));
        child.hidden.remove(parent);
        parent.hidden.forEach((ancestor, count) -> child.hide(ancestor, count.get()));
        for (Epoch descendant : epochs.values()) {
            AtomicLong count = descendant.hidden.remove(parent);
            if (count != null) {
                descendant.hide(child, count.get());
            }
        }
        child.firstSequence = parent.firstSequence;
        child.layers =
                Stream.concat(parent.layers.stream(), child.layers.stream()).toList();
        child.dirty = true;
        remove(parent);
        add(child, parent.parent);
    }

    private void remove(Epoch epoch) {
        if (epoch.parent != null) {
            epoch.parent.children.remove(epoch);
        }
        epochs.remove(epoch.id);
        epoch.layers.forEach(byLayer::remove);
        removed.add(epoch.id);
    }

    /** Ends a reclaim pass. Call this only when every page is stored under its epoch's first layer alone. */
    synchronized void finishReclaim() {
        for (Epoch epoch : epochs.values()) {
            if (epoch.layers.size() > 1) {
                epoch.layers.stream().skip(1).forEach(layer -> {
                    byLayer.remove(layer);
                    written.forget(id, layer);
                });
                epoch.layers = List.of(epoch.layers.get(0));
                epoch.dirty = true;
            }
        }
        garbage.values().removeIf(blocks -> blocks == 0);
        needsReclaim = false;
        dirty = true;
        reshaped();
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
    private void reshaped() {
        layerCount = byLayer.size();
        generation++;
    }

    /**
     * Whether start-up must begin a reclaim pass. Besides an unfinished pass, an unused epoch calls for one: where
     * clones have outlived their snapshot, a crash may have lost track of blocks that all of the clones have hidden.
     */
    boolean needsReclaimAtStart() {
        return needsReclaim || epochs.values().stream().anyMatch(epoch -> !epoch.inUse);
    }

    boolean isGone() {
        return epochs.isEmpty() && !needsReclaim;
    }

    synchronized void noteReclaimed(long blocks) {
        long left = blocks;
        for (Map.Entry<Long, Long> share : garbage.entrySet()) {
            long part = Math.min(left, share.getValue());
            share.setValue(share.getValue() - part);
            left -= part;
        }
        dirty = true;
    }

    synchronized long garbage() {
        return garbage.values().stream().mapToLong(Long::longValue).sum();
    }

    synchronized long garbageOf(long owningVolume) {
        return garbage.getOrDefault(owningVolume, 0L);
    }
}
