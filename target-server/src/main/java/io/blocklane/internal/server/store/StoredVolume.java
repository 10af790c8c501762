package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One volume or snapshot of a store. A rollback puts another in its place, which leaves its cached pages behind. */
final class StoredVolume implements Volume {
    private static final int STORED_BYTES = 3 * Long.BYTES + Integer.BYTES + 1;
    private static final int WRITE_BACK = 1;
    private static final int SNAPSHOT = 2;

    private final Store store;
    private final Family family;
    private final boolean snapshot;
    private volatile VolumeSpec spec;
    private volatile Epoch head;
    private volatile @Nullable Lineage lineage;
    private volatile long writableBytes;
    private volatile boolean deleted;

    StoredVolume(Store store, VolumeSpec spec, Family family, Epoch head, boolean snapshot) {
        this.store = store;
        this.spec = spec;
        this.family = family;
        this.head = head;
        this.snapshot = snapshot;
        writableBytes = spec.size();
    }

    /** A volume as the metadata has it. */
    record Row(VolumeSpec spec, boolean snapshot, long family, long head) {
        static Row decode(long id, byte[] value) {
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

        /** Finds its epoch, and marks that as in use. */
        Epoch claimHead(Map<Long, Family> families) throws IOException {
            Family own = families.get(family);
            if (own == null) {
                throw new StoreDamagedException("the metadata is inconsistent: volume " + spec.id() + " has no family");
            }
            Epoch epoch = own.epoch(head);
            epoch.inUse = true;
            return epoch;
        }

        byte[] encode() {
            return ByteBuffer.allocate(STORED_BYTES)
                    .putLong(spec.size())
                    .putInt(spec.blockSize())
                    .put((byte) ((spec.writeBack() ? WRITE_BACK : 0) | (snapshot ? SNAPSHOT : 0)))
                    .putLong(family)
                    .putLong(head)
                    .array();
        }
    }

    static StoredVolume decode(Store store, Map<Long, Family> families, long id, byte[] value) throws IOException {
        Row row = Row.decode(id, value);
        Epoch head = row.claimHead(families);
        return new StoredVolume(store, row.spec(), requireNonNull(families.get(row.family())), head, row.snapshot());
    }

    byte[] encode() {
        return new Row(spec, snapshot, family.id, head.id).encode();
    }

    boolean isSnapshot() {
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

    Family family() {
        return family;
    }

    /** The epoch that it writes to or, for a snapshot, ends with. */
    Epoch head() {
        return head;
    }

    Lineage lineage() {
        Lineage known = lineage;
        if (known == null || known.generation() != family.generation()) {
            synchronized (family) {
                known = family.lineage(head);
                lineage = known;
            }
        }
        return known;
    }

    void startEpoch(long birth) {
        synchronized (family) {
            head = family.branch(head, birth);
        }
    }

    /** For the writer: the volume may have shrunk since the request was made. */
    boolean accepts(VolumeIo io) {
        long end = io.offset() + io.length();
        return isReady()
                && (io.op() == VolumeIo.Op.FLUSH
                        || (!snapshot && end <= (io.op() == VolumeIo.Op.DISCARD ? spec.size() : writableBytes)));
    }

    /** Keeps writes out of the part that is about to be cut off. */
    void limitWrites(long bytes) {
        writableBytes = bytes;
    }

    void resize(long size) {
        writableBytes = size;
        spec = spec.withSize(size);
    }

    boolean isDeleted() {
        return deleted;
    }

    void markDeleted() {
        deleted = true;
    }
}
