package io.blocklane.internal.server.cluster.replica;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;

/**
 * A point-in-time view of a whole replica at one log position, which a resync or a digest reads.
 *
 * @param horizon the earliest log index since which the replica can tell what has changed
 */
public record ResyncSnapshot(
        @JsonProperty("position") Position position,
        @JsonProperty("items") List<Item> items,
        @JsonProperty("records") Map<String, String> records,
        @JsonProperty("horizon") long horizon) {
    /**
     * One volume or snapshot of the replica.
     *
     * @param snapshotId the id of the snapshot that has the content. For a volume this is a temporary snapshot
     * @param ancestry the item's ancestry
     * @param tree the number of the item's snapshot tree in that replica's store
     */
    public record Item(
            @JsonProperty("spec") VolumeSpec spec,
            @JsonProperty("frozen") long snapshotId,
            @JsonProperty("line") VolumeAncestry ancestry,
            @JsonProperty("family") long tree) {
        public boolean standsForVolume() {
            return snapshotId != spec.id();
        }
    }
}
