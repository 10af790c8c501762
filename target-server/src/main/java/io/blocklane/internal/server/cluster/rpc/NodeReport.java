package io.blocklane.internal.server.cluster.rpc;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.ClusterMap;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.Nullable;

/**
 * What a node tells the others about itself, twice a second.
 *
 * @param hosts by group, how many machines are logged in to this node
 * @param catalog the catalog version that the node has
 * @param addresses the addresses of the nodes in that catalog version
 * @param level the highest feature level that the node supports. A node of the first level neither sends nor reads this
 * @param fullGroups the groups whose drive is full. A node of the first level has one drive, and does not send this
 * @param unreached the nodes that did not answer its last call. A node of the first level does not send this
 * @param moves the moves between groups that the node carries out, by their serials
 */
public record NodeReport(
        @JsonProperty("version") String version,
        @JsonProperty("used") long used,
        @JsonProperty("available") long available,
        @JsonProperty("replicas") Map<Integer, ReplicaReport> replicas,
        @JsonProperty("hosts") Map<Integer, Integer> hosts,
        @JsonProperty("catalog") long catalog,
        @JsonProperty("addresses") Map<String, String> addresses,
        @JsonProperty("level") int level,
        @JsonProperty("fullGroups") List<Integer> fullGroups,
        @JsonProperty("unreached") List<String> unreached,
        @JsonProperty("moves") Map<Long, MoveReport> moves) {
    public NodeReport {
        level = Math.max(level, ClusterMap.FIRST_LEVEL);
        fullGroups = Objects.requireNonNullElse(fullGroups, List.of());
        unreached = Objects.requireNonNullElse(unreached, List.of());
        moves = Objects.requireNonNullElse(moves, Map.of());
    }

    /** @param problem what has kept the move from going on for a while */
    public record MoveReport(
            @JsonProperty("bytes") long bytes,
            @JsonProperty("total") long total,
            @JsonProperty("secondsLeft") @Nullable Long secondsLeft,
            @JsonProperty("problem") @Nullable String problem) {}

    /** Whether the node has room for a group's new data. */
    public boolean hasRoomFor(int group) {
        return available > 0 && !fullGroups.contains(group);
    }

    /**
     * The state of one of the node's replicas.
     *
     * @param log null while the replica is out of its group
     * @param copy the progress of the replica's resync, or null if none is running
     * @param content null until the cluster has the feature {@code REPLICA_DIGESTS}
     */
    public record ReplicaReport(
            @JsonProperty("applied") long applied,
            @JsonProperty("bytes") long bytes,
            @JsonProperty("log") @Nullable Log log,
            @JsonProperty("copy") @Nullable Progress copy,
            @JsonProperty("fault") @Nullable String fault,

            @JsonProperty("content") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            Verification content) {
        /** The first log entry that the other nodes should keep for this replica. */
        public long needs() {
            return copy == null ? applied : copy.index();
        }
    }

    public record Log(
            @JsonProperty("term") long term,
            @JsonProperty("leader") boolean leader,
            @JsonProperty("serving") boolean serving,
            @JsonProperty("start") long start,
            @JsonProperty("lastTerm") long lastTerm,
            @JsonProperty("lastIndex") long lastIndex,
            @JsonProperty("voters") List<String> voters) {
        public TermIndex lastEntry() {
            return TermIndex.valueOf(lastTerm, lastIndex);
        }

        /** The node whose log reaches furthest. Of several, it is the one whose name comes last. */
        public static Optional<String> longestOf(Map<String, Log> logs) {
            return logs.entrySet().stream()
                    .max(Map.Entry.<String, Log>comparingByValue(Comparator.comparing(Log::lastEntry))
                            .thenComparing(Map.Entry.comparingByKey()))
                    .map(Map.Entry::getKey);
        }
    }

    /** What comparing a replica with the others has shown. */
    public enum Standing {
        /**
         * The replica has been resynced or has recovered from a crash or a fault, and has not matched a majority since.
         */
        @JsonProperty("UNVERIFIED")
        UNVERIFIED,
        @JsonProperty("VERIFIED")
        VERIFIED,
        /** The replica has differed from the majority, and has not matched a majority since. */
        @JsonProperty("DIVERGED")
        DIVERGED
    }

    /**
     * @param round the index of the last digest entry that the replica has applied, or -1
     * @param busy whether it is still hashing for that round
     * @param differedAt the last round in which it differed from the majority, or -1
     */
    public record Verification(
            @JsonProperty("standing") Standing standing,
            @JsonProperty("round") long round,
            @JsonProperty("busy") boolean busy,
            @JsonProperty("digest") @Nullable String digest,
            @JsonProperty("differedAt") long differedAt,
            @JsonProperty("copied") boolean copied) {
        public boolean contradicts(Verification other) {
            return round == other.round && digest != null && other.digest != null && !digest.equals(other.digest);
        }
    }

    /**
     * The progress of a resync.
     *
     * @param index the log index that the resync brings the replica to
     * @param secondsLeft null until there is an estimate
     */
    public record Progress(
            @JsonProperty("index") long index,
            @JsonProperty("bytes") long bytes,
            @JsonProperty("total") long total,
            @JsonProperty("secondsLeft") @Nullable Long secondsLeft) {}
}
