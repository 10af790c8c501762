package io.blocklane.client.internal.multipath;

import io.blocklane.client.Extent;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Geometry;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Asks the target for its holes. A wrong hole would lose data in a copy, so whatever is in doubt counts as data. */
public final class ExtentQuery {
    private ExtentQuery() {}

    public static CompletableFuture<List<Extent>> run(
            MountState mount, SharedQueue queue, long offset, long length, Duration deadline) {
        Geometry geometry = mount.geometry();
        geometry.check(offset, length);
        if (length == 0) {
            throw new IllegalArgumentException("the range is empty");
        }
        List<Extent> allData = List.of(new Extent(offset, length, false));
        if (!geometry.reportsHoles()) {
            return CompletableFuture.completedFuture(allData);
        }
        QueuedCommand query = new QueuedCommand(Operation.READ_EXTENTS, offset, 0, CommandData.NONE);
        return queue.submit(Request.of(query), deadline, failure -> {}).handle((done, failure) -> {
            if (failure != null && query.outcome().advice() != Outcome.Advice.UNSUPPORTED) {
                throw new CompletionException(failure);
            }
            List<Extent> found = query.outcome().reply() instanceof Outcome.Extents reply
                    ? clip(reply.extents(), offset, offset + length)
                    : List.of();
            return found.isEmpty() ? allData : found;
        });
    }

    /** Keeps the extents that cover the range from its start without a gap. The first may start before the range. */
    private static List<Extent> clip(List<Extent> reported, long offset, long end) {
        List<Extent> extents = new ArrayList<>();
        long position = offset;
        for (Extent extent : reported) {
            long reach = Math.min(end, extent.offset() + extent.length());
            if (extent.offset() < 0 || extent.offset() > position || reach <= position) {
                break;
            }
            extents.add(new Extent(position, reach - position, extent.hole()));
            position = reach;
        }
        return extents;
    }
}
