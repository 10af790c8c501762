package io.blocklane.client.internal.session;

import java.util.List;
import java.util.Map;

/**
 * What a target says about a volume at login.
 *
 * @param identity tells the volume from any other; empty if the target gives nothing
 * @param lanes the type of service of each lane, by name
 * @param node the node of a Blocklane cluster that this session leads to, or {@link #NO_NODE}
 * @param portals where the volume's replicas are, in a Blocklane cluster
 */
public record VolumeDescription(
        String identity,
        Geometry geometry,
        boolean readOnly,
        Map<String, Integer> lanes,
        int node,
        List<NodePortal> portals) {
    public static final int NO_NODE = 0;

    public VolumeDescription withSize(long size) {
        return new VolumeDescription(identity, geometry.withSize(size), readOnly, lanes, node, portals);
    }
}
