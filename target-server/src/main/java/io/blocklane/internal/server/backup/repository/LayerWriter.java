package io.blocklane.internal.server.backup.repository;

import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Uploads a layer as numbered parts. Each part describes one stretch of the volume in full, and the next starts where it
 * ends. So an upload that was interrupted resumes after the last part that arrived.
 *
 * <p>A part is the start and the end of its stretch, followed by its extents. An extent is its offset and its length,
 * followed by its data. A negative length stands for that many zeros, and has no data.
 */
final class LayerWriter {
    static final int PART_HEADER_BYTES = 2 * Long.BYTES;
    static final int EXTENT_HEADER_BYTES = 2 * Long.BYTES;

    /** A failure costs at most one part. Smaller parts would spend a distant server's time on round trips. */
    private static final int PART_BYTES = 8 << 20;

    /** Is called before each upload, and throws to prevent it. */
    interface Guard {
        void check() throws IOException;
    }

    private final VolumeFolder folder;
    private final StoredBackup backup;
    private final Guard guard;
    private final Pace pace;
    private ByteBuffer part = ByteBuffer.allocate(Volume.PHYSICAL_BLOCK).position(PART_HEADER_BYTES);
    private int number;
    private long start;
    private @Nullable Extent hole;

    /** @param arrived how many parts, from the first on, an earlier attempt has uploaded */
    LayerWriter(VolumeFolder folder, StoredBackup backup, int arrived, Guard guard, Pace pace) throws IOException {
        this.folder = folder;
        this.backup = backup;
        this.guard = guard;
        this.pace = pace;
        number = arrived;
        start = arrived == 0 ? 0 : LayerReader.endOfPart(folder, backup, arrived - 1);
    }

    /** The offset before which the layer is in the bucket already. */
    long uploadedTo() {
        return start;
    }

    int uploadedParts() {
        return number;
    }

    /** Extents come in ascending order. Whatever lies before {@link #uploadedTo} or beyond the volume's end is left out. */
    void add(Extent given) throws IOException {
        long size = backup.header().size();
        if (Math.min(given.end(), size) <= Math.max(given.offset(), start)) {
            return;
        }
        Extent extent = given.clip(start, size);
        if (extent.data() == null && hole != null && hole.end() == extent.offset()) {
            hole = new Extent(hole.offset(), hole.length() + extent.length(), null);
            return;
        }
        appendHole();
        if (part.position() >= PART_BYTES) {
            upload(extent.offset());
        }
        if (extent.data() == null) {
            hole = extent;
        } else {
            withRoomFor((int) extent.length())
                    .putLong(extent.offset())
                    .putLong(extent.length())
                    .put(extent.data());
        }
    }

    private void appendHole() {
        if (hole != null) {
            withRoomFor(0).putLong(hole.offset()).putLong(-hole.length());
            hole = null;
        }
    }

    private ByteBuffer withRoomFor(int dataBytes) {
        int needed = part.position() + EXTENT_HEADER_BYTES + dataBytes;
        if (needed > part.capacity()) {
            int largest = PART_BYTES + 2 * EXTENT_HEADER_BYTES + Volume.MAX_TRANSFER;
            part = ByteBuffer.allocate(Math.min(2 * needed, largest)).put(part.flip());
        }
        return part;
    }

    private void upload(long end) throws IOException {
        part.slice(0, PART_HEADER_BYTES).putLong(start).putLong(end);
        guard.check();
        pace.sent(folder.repository.write(
                folder.nameOf(VolumeFolder.PARTS, VolumeFolder.partOf(backup, number)), part.array(), part.position()));
        number++;
        start = end;
        part.position(PART_HEADER_BYTES);
    }

    /** Uploads the last part, which reaches to the volume's end. Returns the number of parts. */
    int finish() throws IOException {
        if (start < backup.header().size()) {
            appendHole();
            upload(backup.header().size());
        }
        return number;
    }
}
