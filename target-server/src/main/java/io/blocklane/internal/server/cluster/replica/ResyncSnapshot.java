package io.blocklane.internal.server.cluster.replica;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;

/**
 * A replica as it was at one position, held still for a copy.
 *
 * @param horizon the replica knows what has changed since any entry from this one on
 */
public record ResyncSnapshot(
        @JsonProperty("position") Position position,
        @JsonProperty("items") List<Item> items,
        @JsonProperty("records") Map<String, String> records,
        @JsonProperty("horizon") long horizon) {
    /**
     * @param frozen the snapshot that has the content: for a volume, a temporary one
     * @param family its number in that replica's store
     */
    public record Item(
            @JsonProperty("spec") VolumeSpec spec,
            @JsonProperty("frozen") long frozen,
            @JsonProperty("line") VolumeAncestry line,
            @JsonProperty("family") long family) {
        public boolean takesWrites() {
            return frozen != spec.id();
        }
    }
}
