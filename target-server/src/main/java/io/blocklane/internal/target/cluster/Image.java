package io.blocklane.internal.target.cluster;

import io.blocklane.internal.target.volume.VolumeSpec;
import java.util.List;
import java.util.Map;

/**
 * A replica as it was at one position, held still for a copy.
 *
 * @param horizon the replica knows what has changed since any entry from this one on
 */
record Image(Position position, List<Item> items, Map<String, String> records, long horizon) {
    /**
     * @param frozen the snapshot that has the content: for a volume, a temporary one
     * @param family its number in that replica's store
     */
    record Item(VolumeSpec spec, long frozen, Line line, long family) {
        boolean takesWrites() {
            return frozen != spec.id();
        }
    }
}
