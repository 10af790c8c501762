package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.IOException;
import java.util.List;

/**
 * One batch of the ranges in which a snapshot differs from its base, in order of offset.
 *
 * @param next the offset at which the next batch starts, or {@link #END}
 */
public record Differences(
        @JsonProperty("ranges") List<Range> ranges,
        @JsonProperty("next") long next) {
    public static final long END = -1;

    /** A range that differs, of at most {@link Volume#MAX_TRANSFER} bytes. */
    public record Range(
            @JsonProperty("offset") long offset,
            @JsonProperty("length") int length,
            @JsonProperty("hole") boolean hole) {}

    public interface Search {
        Differences from(long offset) throws IOException;
    }

    public static void visitAll(Search search, Volumes.DiffVisitor visitor) throws IOException {
        visitFrom(0, search, visitor);
    }

    /** The first ranges may lie a little before {@code start}. */
    public static void visitFrom(long start, Search search, Volumes.DiffVisitor visitor) throws IOException {
        for (long offset = start; offset != END; ) {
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
