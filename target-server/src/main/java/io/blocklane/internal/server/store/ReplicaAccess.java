package io.blocklane.internal.server.store;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockChecksum;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.map.DamageTracker;
import io.blocklane.internal.server.store.map.MapPage;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.snapshot.ContentDigest;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.SnapshotDiff;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The operations that a store's user needs in order to keep copies of its volumes in other stores. Calls may block. */
public final class ReplicaAccess {
    /** Fetches a good copy of a block from outside this store. */
    public interface BlockSource {
        /** Returns the block's content at some moment during the call. The last block of a volume may be short. */
        byte[] fetch() throws IOException;
    }

    private final Metadata metadata;
    private final SlotDevice slots;
    private final StoreState state;
    private final StoreWriter writer;
    private final BlockReader diskReader;
    private final DamageTracker damage;

    ReplicaAccess(
            Metadata metadata,
            SlotDevice slots,
            StoreState state,
            StoreWriter writer,
            BlockReader reader,
            DamageTracker damage) {
        diskReader = reader.bypassingCache();
        this.damage = damage;
        this.metadata = metadata;
        this.slots = slots;
        this.state = state;
        this.writer = writer;
    }

    /**
     * Describes the metadata corruption that a read, a write, a compaction or a scrub has found, or returns null. The
     * description is set before the request that found it completes. A payload block that fails its checksum does not
     * count. This call does not block.
     */
    public @Nullable String metadataDamage() {
        return damage.metadataDamage();
    }

    /** Returns the ids of all volumes and snapshots. */
    public Set<Long> ids() {
        return state.volumes().ids();
    }

    /** Returns the id of the snapshot tree. {@link #differences} can compare only snapshots of the same tree. */
    public long treeOf(long id) throws IOException {
        return state.volumes().require(id).tree().id();
    }

    /** Returns a content hash for each snapshot, by id. Equal content has the same hash in any store. */
    public Map<Long, Long> digests(List<Long> snapshots, BooleanSupplier cancelled) throws IOException {
        List<StoredVolume> found = new ArrayList<>();
        for (long id : snapshots) {
            found.add(state.volumes().require(id));
        }
        return ContentDigest.of(metadata, found, cancelled);
    }

    /** Puts every acknowledged write on disk. */
    public void flush() throws IOException {
        writer.flush();
    }

    /** Forces a checkpoint, so that the metadata holds the map entries of every write acknowledged so far. */
    public void checkpoint() throws IOException {
        writer.changeTree(new StoreChange.Snapshot(Map.of()));
    }

    /** No change that is committed from now on has a lower sequence number. This call does not block. */
    public long nextSequence() {
        return writer.nextSequence();
    }

    /** See {@link VolumeTable#snapshotForks}. The snapshots are on disk when this returns. */
    public List<Long> snapshotForks(Collection<Long> ids) throws IOException {
        List<Long> made = new ArrayList<>();
        writer.run(() -> made.addAll(state.volumes().snapshotForks(ids)));
        if (!made.isEmpty()) {
            checkpoint();
        }
        return made;
    }

    /** See {@link VolumeTable#renumber}. The change is atomic, and on disk when this returns. */
    public void renumber(Map<Long, VolumeSpec> specs) throws IOException {
        checkpoint();
        writer.run(() -> state.volumes().renumber(specs));
        checkpoint();
    }

    /** See {@link VolumeTable#parentsAmong}. */
    public Map<Long, OptionalLong> parentsAmong(Collection<Long> snapshots) throws IOException {
        return state.volumes().parentsAmong(snapshots);
    }

    /** How many bytes more the store would use after a write to this range. */
    public long growthFromWrite(long id, long offset, int length) throws IOException {
        long first = Block.containing(offset);
        int blocks = (int) (Block.containing(offset + length - 1) - first + 1);
        return (long) Block.SIZE * state.map().countUnowned(state.volumes().require(id), first, blocks);
    }

    /** Makes all later changes get sequence numbers of at least {@code sequence}. */
    public void numberChangesFrom(long sequence) {
        writer.numberChangesFrom(sequence);
    }

    public Differences differences(long snapshot, OptionalLong base, long from) throws IOException {
        return new SnapshotDiff(metadata, state.volumes().require(snapshot))
                .against(base.isPresent() ? state.volumes().require(base.getAsLong()) : null, from);
    }

    /** On a volume that takes writes, this finds only the changes before the last {@link #checkpoint}. */
    public Differences changesSince(long snapshot, long sequence, long from) throws IOException {
        return new SnapshotDiff(metadata, state.volumes().require(snapshot)).since(sequence, from);
    }

    /** Whether a block fails its checksum on the disk itself. The page cache may still hold a good copy. */
    public boolean isDamagedOnDisk(long id, long offset) {
        StoredVolume volume = state.volumes().get(id);
        return volume != null
                && diskReader.read(volume, offset, Block.SIZE, BufferSlice.allocate(Block.SIZE))
                        == VolumeIo.Status.DAMAGED;
    }

    /**
     * Repairs a damaged block by writing a good copy into its slot, in place, so that every volume and snapshot that
     * shares the block is repaired. Does nothing if the copy fails the block's checksum, or if the block is replaced
     * meanwhile. A repaired block is on disk when this returns.
     */
    public void repair(long id, long offset, BlockSource source) throws IOException {
        if (rewrite(id, offset, source)) {
            writer.flush();
        }
    }

    /** As {@link #repair}, but leaves the flush to the caller. Returns whether the copy matched the checksum. */
    public boolean rewrite(long id, long offset, BlockSource source) throws IOException {
        StoredVolume volume = state.volumes().require(id);
        long index = MapPage.indexOf(Block.containing(offset));
        int entry = MapPage.entryOf(Block.containing(offset));
        MapPage page = state.map().page(volume, index);
        long sequence = page.sequence(entry);
        long slot = page.slot(entry);
        long checksum = page.checksum(entry);
        byte[] content = source.fetch();
        BufferSlice block = BufferSlice.allocate(Block.SIZE);
        block.put(0, ByteBuffer.wrap(content), 0, content.length);
        boolean matches = slot != Layer.HOLE && BlockChecksum.matches(checksum, block, 0);
        if (matches) {
            writer.run(() -> {
                if (!volume.isDeleted() && state.map().page(volume, index).stillHolds(entry, sequence, slot)) {
                    slots.write(slot, 1, block, 0);
                    writer.syncer().noteRewrittenSlot();
                }
            });
        }
        return matches;
    }

    public boolean isSnapshot(long id) throws IOException {
        return state.volumes().require(id).isSnapshot();
    }

    /** The oldest volume that descends from a snapshot. */
    public Optional<Long> descendantOf(long snapshot) throws IOException {
        StoredVolume origin = state.volumes().require(snapshot);
        return state.volumes().membersOf(origin.tree()).stream()
                .filter(volume -> !volume.isSnapshot() && volume.descendsFrom(origin))
                .map(volume -> volume.spec().id())
                .min(Long::compare);
    }
}
