package io.blocklane.internal.target.cluster;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a node tells the others about itself, twice a second.
 *
 * @param hosts by group, how many machines are logged in to it
 * @param catalog the version that it has
 * @param addresses of the nodes in that
 */
record NodeReport(
        String version,
        long used,
        long available,
        Map<Integer, Part> replicas,
        Map<Integer, Integer> hosts,
        long catalog,
        Map<String, String> addresses) {
    /** Whether it takes new data. */
    boolean hasRoom() {
        return available > 0;
    }

    /**
     * One replica.
     *
     * @param log null while it is out of its group
     */
    record Part(
            long applied,
            long bytes,
            @Nullable Log log,
            @Nullable Progress copy,
            @Nullable String fault) {
        /** The first entry that others should keep for it. */
        long needs() {
            return copy == null ? applied : copy.index();
        }
    }

    record Log(
            long term,
            boolean leader,
            boolean serving,
            long start,
            long lastTerm,
            long lastIndex,
            List<String> voters) {}

    /**
     * @param index the position that the copy leads to
     * @param secondsLeft null until it can tell
     */
    record Progress(
            long index, long bytes, long total, @Nullable Long secondsLeft) {}
}
