package io.blocklane.internal.server.store.check;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockChecksum;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.device.StoreClosedException;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.SnapshotTree;
import io.blocklane.internal.server.store.snapshot.StoredPage;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.snapshot.VolumeTable;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** Reads the payload and the metadata from the disk, and checks them against their checksums, while the store runs. */
public final class Scrub {
    private final Metadata metadata;
    private final SlotDevice slots;
    private final VolumeTable volumes;
    private final BlockReader reader;
    private final Volumes.ScrubVisitor visitor;
    private final BufferSlice payload = BufferSlice.allocate(Layer.ENTRIES * Block.SIZE);

    public Scrub(
            Metadata metadata,
            SlotDevice slots,
            VolumeTable volumes,
            BlockReader reader,
            Volumes.ScrubVisitor visitor) {
        this.metadata = metadata;
        this.slots = slots;
        this.visitor = visitor;
        this.volumes = volumes;
        this.reader = reader.bypassingCache();
    }

    public void run() throws IOException {
        for (SnapshotTree tree : volumes.trees()) {
            StoredPage.forEach(metadata, tree, page -> check(tree, page));
        }
        // Verify the metadata last, so that damage to it does not hide damage to the payload. The visitor counts only
        // payload bytes.
        metadata.verify(() -> visitor.checked(0));
    }

    private void check(SnapshotTree tree, StoredPage page) throws IOException {
        BitSet suspect = new BitSet();
        for (byte[] stored : page.layers().values()) {
            Layer layer = Layer.decode(stored);
            for (int first = layer.nextBlock(0), end; first >= 0; first = layer.nextBlock(end)) {
                end = first + 1;
                while (layer.hasBlock(end) && SlotFiles.follows(layer.slot(end), layer.slot(end - 1))) {
                    end++;
                }
                checkRun(layer, first, end, suspect);
                visitor.checked((end - first) * Block.SIZE);
            }
        }
        // A suspect block may merely have been replaced since the checkpoint. Reading it through each volume settles
        // that, and also shows which volumes share the block.
        for (StoredVolume volume : suspect.isEmpty() ? List.<StoredVolume>of() : volumes.membersOf(tree)) {
            suspect.stream()
                    .mapToLong(entry -> (page.index() * Layer.ENTRIES + entry) * Block.SIZE)
                    .filter(offset -> reader.read(volume, offset, Block.SIZE, payload) == VolumeIo.Status.DAMAGED)
                    .forEach(offset -> visitor.damaged(volume.spec().id(), offset));
        }
    }

    private void checkRun(Layer layer, int first, int end, BitSet suspect) throws StoreClosedException {
        try {
            slots.readFromDisk(layer.slot(first), end - first, payload, 0);
            IntStream.range(first, end)
                    .filter(entry ->
                            !BlockChecksum.matches(layer.checksum(entry), payload, (entry - first) * Block.SIZE))
                    .forEach(suspect::set);
        } catch (StoreClosedException e) {
            throw e;
        } catch (IOException e) {
            suspect.set(first, end);
        }
    }
}
