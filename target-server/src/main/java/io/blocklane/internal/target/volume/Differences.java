package io.blocklane.internal.target.volume;

import java.io.IOException;
import java.util.List;

/**
 * A part of the ranges in which a snapshot differs from its base, in order.
 *
 * @param next the offset to go on from, or {@link #END}
 */
public record Differences(List<Range> ranges, long next) {
    public static final long END = -1;

    /** At most {@link Volume#MAX_TRANSFER} bytes. */
    public record Range(long offset, int length, boolean hole) {}

    public interface Search {
        Differences from(long offset) throws IOException;
    }

    public static void visitAll(Search search, Volumes.DiffVisitor visitor) throws IOException {
        for (long offset = 0; offset != END; ) {
            Differences part = search.from(offset);
            for (Range range : part.ranges()) {
                visitor.differs(range.offset(), range.length(), range.hole());
            }
            offset = part.next();
            if (part.ranges().isEmpty() && offset != END) {
                visitor.differs(offset, 0, true);
            }
        }
    }
}
