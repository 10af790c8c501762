package io.blocklane.internal.target.store;

import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeIo;
import io.blocklane.internal.target.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;

/** One volume of a store. */
final class StoredVolume implements Volume {
    private static final int STORED_BYTES = 3 * Long.BYTES + Integer.BYTES + 1;
    private static final int WRITE_BACK = 1;
    private static final int DELETED = 2;

    private final Store store;
    private final VolumeSpec spec;
    private final Lineage lineage;
    private final AtomicLong usedBlocks = new AtomicLong();
    private volatile boolean deleted;

    StoredVolume(Store store, VolumeSpec spec, Lineage lineage) {
        this.store = store;
        this.spec = spec;
        this.lineage = lineage;
    }

    static StoredVolume decode(Store store, Metadata metadata, long id, byte[] value) throws IOException {
        ByteBuffer stored = ByteBuffer.wrap(value);
        long size = stored.getLong();
        int blockSize = stored.getInt();
        int flags = stored.get();
        VolumeSpec spec = new VolumeSpec(id, size, blockSize, (flags & WRITE_BACK) != 0);
        StoredVolume volume = new StoredVolume(store, spec, Lineage.load(metadata, stored.getLong(), stored.getLong()));
        volume.deleted = (flags & DELETED) != 0;
        volume.usedBlocks.set(metadata.getNumber(Keys.of(Keys.USAGE, id)));
        return volume;
    }

    byte[] encode(boolean asDeleted) {
        return ByteBuffer.allocate(STORED_BYTES)
                .putLong(spec.size())
                .putInt(spec.blockSize())
                .put((byte) ((spec.writeBack() ? WRITE_BACK : 0) | (asDeleted ? DELETED : 0)))
                .putLong(lineage.family())
                .putLong(lineage.head())
                .array();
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
    public long usedBytes() {
        return usedBlocks.get() * Block.SIZE;
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        return store.tryRead(read);
    }

    @Override
    public void submit(VolumeIo io) {
        store.submit(io);
    }

    Lineage lineage() {
        return lineage;
    }

    long usedBlocks() {
        return usedBlocks.get();
    }

    /** Only the writer calls this, so it needs no atomic update. */
    void addUsedBlocks(int change) {
        usedBlocks.setRelease(usedBlocks.getPlain() + change);
    }

    boolean isDeleted() {
        return deleted;
    }

    void markDeleted() {
        deleted = true;
    }
}
