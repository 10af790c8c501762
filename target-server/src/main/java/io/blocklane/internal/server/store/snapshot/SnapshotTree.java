package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tree of epochs that a volume shares with its snapshots and clones. Its shape changes at once, whatever their
 * size, and the {@link SnapshotReclaimer} then brings the stored pages in line. Only the writer changes it, and holds its lock to.
 */
public final class SnapshotTree {
    static final long NO_PARENT = 0;

    final long id;
    /** Blocks that no epoch owns any more, and that the sweep has yet to free, by the volume to show them under. */
    private final Map<Long, Long> garbage = new LinkedHashMap<>();

    private final Map<Long, Epoch> epochs = new LinkedHashMap<>();
    private final Map<Long, Epoch> byLayer = new HashMap<>();
    private final List<Long> removed = new ArrayList<>();
    private volatile long generation;
    private volatile int layerCount;
    private long nextEpoch = 1;
    private boolean needsReclaim;
    private boolean dirty = true;

    SnapshotTree(long id) {
        this.id = id;
    }

    /** That of the volume which the tree began with. */
    public long id() {
        return id;
    }

    static SnapshotTree load(Metadata metadata, long id, byte[] value) throws IOException {
        SnapshotTree tree = new SnapshotTree(id);
        ByteBuffer stored = ByteBuffer.wrap(value);
        tree.nextEpoch = stored.getLong();
        tree.needsReclaim = stored.getLong() != 0;
        while (stored.hasRemaining()) {
            tree.garbage.put(stored.getLong(), stored.getLong());
        }
        tree.dirty = false;
        // A parent's number is below its children's.
        metadata.scan(Keys.of(Keys.EPOCH, id), Keys.of(Keys.EPOCH, id + 1), (key, epoch) -> {
            tree.decodeEpoch(Keys.number(key, 1), ByteBuffer.wrap(epoch));
            return true;
        });
        tree.reshaped();
        return tree;
    }

    /** What an epoch's value starts with. Its counts of hidden blocks follow. */
    record StoredEpoch(long parent, long birth, long blocks, List<Long> layers) {
        static StoredEpoch read(ByteBuffer stored) {
            return new StoredEpoch(
                    stored.getLong(),
                    stored.getLong(),
                    stored.getLong(),
                    Stream.generate(stored::getLong).limit(stored.getLong()).toList());
        }
    }

    /** Whether a stored family may have pages that no epoch owns. */
    static boolean needsReclaim(byte[] value) {
        return ByteBuffer.wrap(value).asLongBuffer().get(1) != 0;
    }

    private void decodeEpoch(long number, ByteBuffer stored) throws IOException {
        StoredEpoch head = StoredEpoch.read(stored);
        Epoch epoch = new Epoch(number, head.birth(), head.layers());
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
                .add(epoch.birth)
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
            garbage.forEach((account, blocks) -> numbers.add(account).add(blocks));
            changes.put(Keys.of(Keys.TREE, id), encode(numbers));
        }
        dirty = false;
    }

    Epoch epoch(long number) throws IOException {
        Epoch epoch = epochs.get(number);
        if (epoch == null) {
            throw new StoreDamagedException("the metadata is inconsistent: family " + id + " has no epoch " + number);
        }
        return epoch;
    }

    Collection<Epoch> epochs() {
        return epochs.values();
    }

    /** Null if the layer's epoch is gone. */
    @Nullable
    Epoch epochOfLayer(long layer) {
        return byLayer.get(layer);
    }

    /** Changes whenever the tree does. */
    long generation() {
        return generation;
    }

    public int layerCount() {
        return layerCount;
    }

    synchronized Lineage lineage(Epoch head) {
        return Lineage.of(head, generation);
    }

    synchronized Epoch branch(@Nullable Epoch parent, long birth) {
        Epoch epoch = new Epoch(nextEpoch, birth, List.of(nextEpoch));
        nextEpoch++;
        epoch.inUse = true;
        add(epoch, parent);
        dirty = true;
        reshaped();
        return epoch;
    }

    /** For a family that is pieced together from damaged metadata. */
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

    /** No volume ends at the epoch any more. What nobody can see then goes, and what one child alone sees becomes its own. */
    synchronized void release(Epoch released, long account) {
        released.inUse = false;
        Epoch epoch = released;
        for (; epoch != null && !epoch.inUse && epoch.children.isEmpty(); epoch = epoch.parent) {
            garbage.merge(account, epoch.blocks.get(), Long::sum);
            remove(epoch);
        }
        if (epoch != null && !epoch.inUse && epoch.children.size() == 1) {
            garbage.merge(account, epoch.children.get(0).hiddenOf(epoch), Long::sum);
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
        child.birth = parent.birth;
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

    /** Once no page is stored under any but an epoch's first layer. */
    synchronized void finishReclaim() {
        for (Epoch epoch : epochs.values()) {
            if (epoch.layers.size() > 1) {
                epoch.layers.stream().skip(1).forEach(byLayer::remove);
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

    /** Where clones have outlived their snapshot, a crash may have lost track of blocks that all of them have covered. */
    boolean needsReclaimAtStart() {
        return needsReclaim || epochs.values().stream().anyMatch(epoch -> !epoch.inUse);
    }

    boolean isGone() {
        return epochs.isEmpty() && !needsReclaim;
    }

    synchronized void freed(long blocks) {
        long left = blocks;
        for (Map.Entry<Long, Long> account : garbage.entrySet()) {
            long part = Math.min(left, account.getValue());
            account.setValue(account.getValue() - part);
            left -= part;
        }
        dirty = true;
    }

    synchronized long garbage() {
        return garbage.values().stream().mapToLong(Long::longValue).sum();
    }

    synchronized long garbageOf(long account) {
        return garbage.getOrDefault(account, 0L);
    }
}
