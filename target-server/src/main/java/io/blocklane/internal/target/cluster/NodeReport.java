package io.blocklane.internal.target.cluster;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.target.catalog.ClusterMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a node tells the others about itself, twice a second.
 *
 * @param hosts by group, how many machines are logged in to it
 * @param catalog the version that it has
 * @param addresses of the nodes in that
 * @param level the highest feature level that it supports. A node of the first level neither sends nor reads this
 */
record NodeReport(
        @JsonProperty("version") String version,
        @JsonProperty("used") long used,
        @JsonProperty("available") long available,
        @JsonProperty("replicas") Map<Integer, Part> replicas,
        @JsonProperty("hosts") Map<Integer, Integer> hosts,
        @JsonProperty("catalog") long catalog,
        @JsonProperty("addresses") Map<String, String> addresses,
        @JsonProperty("level") int level) {
    NodeReport {
        level = Math.max(level, ClusterMap.FIRST_LEVEL);
    }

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
            @JsonProperty("applied") long applied,
            @JsonProperty("bytes") long bytes,
            @JsonProperty("log") @Nullable Log log,
            @JsonProperty("copy") @Nullable Progress copy,
            @JsonProperty("fault") @Nullable String fault) {
        /** The first entry that others should keep for it. */
        long needs() {
            return copy == null ? applied : copy.index();
        }
    }

    record Log(
            @JsonProperty("term") long term,
            @JsonProperty("leader") boolean leader,
            @JsonProperty("serving") boolean serving,
            @JsonProperty("start") long start,
            @JsonProperty("lastTerm") long lastTerm,
            @JsonProperty("lastIndex") long lastIndex,
            @JsonProperty("voters") List<String> voters) {}

    /**
     * @param index the position that the copy leads to
     * @param secondsLeft null until it can tell
     */
    record Progress(
            @JsonProperty("index") long index,
            @JsonProperty("bytes") long bytes,
            @JsonProperty("total") long total,
            @JsonProperty("secondsLeft") @Nullable Long secondsLeft) {}
}
