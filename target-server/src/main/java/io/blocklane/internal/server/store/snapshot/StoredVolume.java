package io.blocklane.internal.server.store.snapshot;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One volume or snapshot of a store. A rollback replaces the instance. The map cache is keyed by instance, so the pages
 * cached before the rollback are no longer found.
 */
public final class StoredVolume implements Volume {
    /** The store's read and write paths, to which a volume passes its requests. */
    public interface Backend {
        boolean isHealthy();

        boolean tryRead(StoredVolume volume, VolumeIo read);

        void submit(VolumeIo io);

        void await(CompletableFuture<?> completion);
    }

    private static final int STORED_BYTES = 3 * Long.BYTES + Integer.BYTES + 1;
    private static final int WRITE_BACK = 1;
    private static final int SNAPSHOT = 2;

    private final Backend store;
    private final SnapshotTree tree;
    private final boolean snapshot;
    private volatile VolumeSpec spec;
    private volatile Epoch head;
    private volatile @Nullable Lineage lineage;
    private volatile long writableBytes;
    private volatile boolean deleted;
    private @Nullable OwnLayer ownLayer;

    StoredVolume(Backend store, VolumeSpec spec, SnapshotTree tree, Epoch head, boolean snapshot) {
        this.store = store;
        this.spec = spec;
        this.tree = tree;
        this.head = head;
        this.snapshot = snapshot;
        writableBytes = spec.size();
    }

    /** A volume as the metadata has it. */
    public record Row(VolumeSpec spec, boolean snapshot, long tree, long head) {
        public static Row decode(long id, byte[] value) {
            ByteBuffer stored = ByteBuffer.wrap(value);
            long size = stored.getLong();
            int blockSize = stored.getInt();
            int flags = stored.get();
            return new Row(
                    new VolumeSpec(id, size, blockSize, (flags & WRITE_BACK) != 0),
                    (flags & SNAPSHOT) != 0,
                    stored.getLong(),
                    stored.getLong());
        }

        /** Finds the volume's head epoch, and flags that epoch as in use. */
        Epoch claimHead(Map<Long, SnapshotTree> trees) throws IOException {
            SnapshotTree own = trees.get(tree);
            if (own == null) {
                throw new StoreDamagedException(
                        "the metadata is inconsistent: volume " + spec.id() + " has no snapshot tree");
            }
            Epoch epoch = own.epoch(head);
            epoch.inUse = true;
            return epoch;
        }

        public byte[] encode() {
            return ByteBuffer.allocate(STORED_BYTES)
                    .putLong(spec.size())
                    .putInt(spec.blockSize())
                    .put((byte) ((spec.writeBack() ? WRITE_BACK : 0) | (snapshot ? SNAPSHOT : 0)))
                    .putLong(tree)
                    .putLong(head)
                    .array();
        }
    }

    static StoredVolume decode(Backend store, Map<Long, SnapshotTree> trees, long id, byte[] value) throws IOException {
        Row row = Row.decode(id, value);
        Epoch head = row.claimHead(trees);
        return new StoredVolume(store, row.spec(), requireNonNull(trees.get(row.tree())), head, row.snapshot());
    }

    byte[] encode() {
        return new Row(spec, snapshot, tree.id, head.id).encode();
    }

    public boolean isSnapshot() {
        return snapshot;
    }

    @Override
    public VolumeSpec spec() {
        return spec;
    }

    @Override
    public boolean isReady() {
        return !deleted && store.isHealthy();
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        return store.tryRead(this, read);
    }

    @Override
    public void submit(VolumeIo io) {
        store.submit(io);
    }

    @Override
    public void await(CompletableFuture<?> completion) {
        store.await(completion);
    }

    public SnapshotTree tree() {
        return tree;
    }

    /** The epoch that the volume writes to or, for a snapshot, the last epoch that it contains. */
    Epoch head() {
        return head;
    }

    public Lineage lineage() {
        Lineage known = lineage;
        if (known == null || known.generation() != tree.generation()) {
            synchronized (tree) {
                known = tree.lineage(head);
                lineage = known;
            }
        }
        return known;
    }

    /** Whether the head epoch made the change with this sequence number, in which case no snapshot shares its block. */
    public boolean ownsChange(long sequence) {
        return sequence >= head.firstSequence;
    }

    /** Writer thread only. The result is reused while it holds, because every dirty map page refers to it. */
    public OwnLayer ownLayer() {
        long layer = head.layers.get(0);
        if (ownLayer == null || ownLayer.layer() != layer || ownLayer.firstSequence() != head.firstSequence) {
            ownLayer = new OwnLayer(tree, layer, head.firstSequence);
        }
        return ownLayer;
    }

    /** Adjusts the number of blocks that the head epoch owns. Writer thread only. */
    public void countOwnBlocks(int change) {
        head.blocks.addAndGet(change);
    }

    /** Makes the next checkpoint save the head epoch's counters. Writer thread only. */
    public void markEpochDirty() {
        head.dirty = true;
    }

    /** Whether the snapshot {@code origin} is in this volume's lineage. */
    public boolean descendsFrom(StoredVolume origin) {
        return lineage().epochs().contains(origin.head);
    }

    void startEpoch(long firstSequence) {
        synchronized (tree) {
            head = tree.branch(head, firstSequence);
        }
    }

    /** Whether the writer may apply the request. The volume may have shrunk since the request was submitted. */
    public boolean accepts(VolumeIo io) {
        long end = io.offset() + io.length();
        return isReady()
                && (io.op() == VolumeIo.Op.FLUSH
                        || (!snapshot && end <= (io.op() == VolumeIo.Op.DISCARD ? spec.size() : writableBytes)));
    }

    /** Refuses writes beyond {@code bytes}, while a shrink discards that part of the volume. */
    public void limitWrites(long bytes) {
        writableBytes = bytes;
    }

    void resize(long size) {
        writableBytes = size;
        spec = spec.withSize(size);
    }

    public boolean isDeleted() {
        return deleted;
    }

    void markDeleted() {
        deleted = true;
    }
}
