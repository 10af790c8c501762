package io.blocklane.internal.server.copy;

import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One snapshot that a store lacks, and how to build it there.
 *
 * @param snapshot the snapshot's id and sizes
 * @param base a snapshot that the target has and that the new one shares blocks with, or null to start from zeros
 * @param differences the searches that together find every range in which the snapshot differs from the base
 */
public record CopyJob(VolumeSpec snapshot, @Nullable Base base, List<Differences.Search> differences, Reader reader) {
    public record Base(long id, long size) {}

    /** Reads the snapshot at its source. */
    public interface Reader {
        /** Returns the content of the ranges, one after the other. Together they are at most one transfer. */
        ByteBuffer read(List<Differences.Range> ranges) throws IOException;
    }

    /** @param isNothing whether the snapshot equals its base, holes and size included */
    public record Size(long bytes, boolean isNothing) {}

    /** Finds how much data the job copies, from the block maps alone. See {@link DifferenceWriter#fill} for the offset. */
    public Size measure(long offset) throws IOException {
        AtomicLong bytes = new AtomicLong();
        AtomicBoolean differs = new AtomicBoolean(base == null || base.size() != snapshot.size());
        for (int i = 0; i < differences.size(); i++) {
            Differences.visitFrom(startOf(i, offset), differences.get(i), (at, length, hole) -> {
                bytes.addAndGet(hole ? 0 : length);
                differs.compareAndSet(false, length > 0);
            });
        }
        return new Size(bytes.get(), !differs.get());
    }

    boolean isResumable(int search) {
        return search == differences.size() - 1;
    }

    long startOf(int search, long offset) {
        return isResumable(search) ? offset : 0;
    }
}
