package io.blocklane.client.internal.session;

import java.util.List;
import java.util.Map;

/**
 * What a target reports about a volume at login.
 *
 * @param identity distinguishes the volume from any other; empty if the target reports no identifier
 * @param lanes the IP type of service of each lane, by name
 * @param node the Blocklane cluster node that this session leads to, or {@link #NO_NODE}
 * @param portals the portals of the nodes that hold the volume's replicas, in a Blocklane cluster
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
