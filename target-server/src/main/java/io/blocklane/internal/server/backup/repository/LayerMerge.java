package io.blocklane.internal.server.backup.repository;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Writes the one layer that has the effect of two. The result covers every range that either of them covers, zeros
 * included, so a restore that has applied any part of the two can go on with it.
 */
final class LayerMerge {
    private final LayerReader lowerReader;
    private final LayerReader upperReader;
    private final LayerWriter writer;
    private final Pace pace;

    /** Where the volume grew between the two snapshots, it read as zeros, whatever an even older layer has there. */
    private @Nullable Extent growth;

    /** What is left of the lower layer's present extent. */
    private @Nullable Extent lower;

    LayerMerge(VolumeFolder folder, BackupIndex.Merge pair, LayerWriter writer, Pace pace) throws IOException {
        this.writer = writer;
        this.pace = pace;
        lowerReader = new LayerReader(folder, pair.lower()).skipTo(writer.uploadedTo());
        upperReader = new LayerReader(folder, pair.upper()).skipTo(writer.uploadedTo());
        long lowerSize = pair.lower().header().size();
        long grown = pair.upper().header().size() - lowerSize;
        growth = grown > 0 ? new Extent(lowerSize, grown, null) : null;
    }

    void run() throws IOException {
        lower = nextLower();
        for (Extent upper = upperReader.next(); upper != null; upper = upperReader.next()) {
            consumeLowerUpTo(upper.offset(), true);
            write(upper);
            consumeLowerUpTo(upper.end(), false);
        }
        consumeLowerUpTo(Long.MAX_VALUE, true);
    }

    private void consumeLowerUpTo(long offset, boolean visible) throws IOException {
        while (lower != null && lower.offset() < offset) {
            Extent extent = lower;
            if (visible) {
                write(extent.clip(0, offset));
            }
            lower = extent.end() > offset ? extent.clip(offset, Long.MAX_VALUE) : nextLower();
        }
    }

    private @Nullable Extent nextLower() throws IOException {
        Extent next = lowerReader.next();
        if (next == null) {
            next = growth;
            growth = null;
        }
        return next;
    }

    private void write(Extent extent) throws IOException {
        writer.add(extent);
        pace.moved(extent.data() == null ? 0 : (int) extent.length(), extent.end());
    }
}
