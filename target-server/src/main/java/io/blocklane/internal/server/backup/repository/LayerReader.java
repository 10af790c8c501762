package io.blocklane.internal.server.backup.repository;

import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Reads a layer's extents in order, with one part in memory. It checks that the parts cover the volume without a gap. */
final class LayerReader {
    private final VolumeFolder folder;
    private final StoredBackup backup;
    private ByteBuffer part = ByteBuffer.allocate(0);
    private int nextPart;
    private long position;
    private long partEnd;

    LayerReader(VolumeFolder folder, StoredBackup backup) {
        this.folder = folder;
        this.backup = backup;
    }

    static long endOfPart(VolumeFolder folder, StoredBackup backup, int number) throws IOException {
        return new LayerReader(folder, backup).fetch(number).getLong(Long.BYTES);
    }

    /** Passes over the parts that end at or before the offset, and downloads only a few of them. Call this before {@link #next}. */
    LayerReader skipTo(long offset) throws IOException {
        int beyond = offset == 0 ? 0 : backup.parts();
        while (nextPart < beyond) {
            int middle = (nextPart + beyond) >>> 1;
            long end = endOfPart(folder, backup, middle);
            if (end <= offset) {
                nextPart = middle + 1;
                partEnd = end;
            } else {
                beyond = middle;
            }
        }
        return this;
    }

    /** Returns null after the last extent. */
    @Nullable
    Extent next() throws IOException {
        while (!part.hasRemaining()) {
            if (nextPart >= backup.parts()) {
                require(partEnd == backup.header().size());
                return null;
            }
            part = fetch(nextPart++);
            position = part.getLong();
            require(position == partEnd);
            partEnd = part.getLong();
            require(position < partEnd && partEnd <= backup.header().size());
        }
        require(part.remaining() >= LayerWriter.EXTENT_HEADER_BYTES);
        long offset = part.getLong();
        long stored = part.getLong();
        long length = Math.abs(stored);
        require(length > 0
                && offset >= position
                && offset <= partEnd - length
                && stored <= Math.min(part.remaining(), Volume.MAX_TRANSFER));
        position = offset + length;
        if (stored < 0) {
            return new Extent(offset, length, null);
        }
        ByteBuffer data = part.slice(part.position(), (int) length);
        part.position(part.position() + (int) length);
        return new Extent(offset, length, data);
    }

    private ByteBuffer fetch(int number) throws IOException {
        byte[] content = folder.repository.read(nameOf(number));
        if (content.length < LayerWriter.PART_HEADER_BYTES) {
            throw folder.repository.damaged(nameOf(number));
        }
        return ByteBuffer.wrap(content);
    }

    private String nameOf(int number) {
        return folder.nameOf(VolumeFolder.PARTS, VolumeFolder.partOf(backup, number));
    }

    private void require(boolean sound) throws RepositoryException {
        if (!sound) {
            throw folder.repository.damaged(nameOf(nextPart - 1));
        }
    }
}
