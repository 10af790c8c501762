package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.volume.NoLeaderException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The cluster's nodes, and the groups that each should hold, according to this node's copy of the catalog. */
public record Membership(NodeOptions options, CatalogCopy catalog) {
    public ClusterMap map() {
        return catalog.state().cluster();
    }

    /**
     * The address of every node, by name. A joining node uses the peers in its configuration until it has the catalog.
     */
    public Map<String, String> addresses() {
        Map<String, String> addresses = new TreeMap<>(map().nodes().isEmpty() ? options.peers() : Map.of());
        map().nodes().forEach(node -> addresses.put(node.name(), node.address()));
        addresses.put(options.name(), options.address());
        return addresses;
    }

    /** The nodes that have a replica of the group now. */
    public List<String> holders(int group) {
        if (group != ClusterMap.CATALOG_GROUP) {
            return map().group(group).map(ClusterMap.Group::holders).orElse(List.of());
        }
        return addresses().keySet().stream()
                .filter(name -> map().find(name)
                        .filter(one -> one.state() == ClusterMap.State.JOINING)
                        .isEmpty())
                .toList();
    }

    /** The nodes that should have a replica of the group. They differ from the holders while a replica moves. */
    public List<String> wanted(int group) {
        return group == ClusterMap.CATALOG_GROUP
                ? List.copyOf(addresses().keySet())
                : map().group(group).map(ClusterMap.Group::wanted).orElse(List.of());
    }

    /** Whether every node can read what the feature stores and sends. Once true, it stays true. */
    public boolean has(Feature feature) {
        return map().level() >= feature.level();
    }

    /** The error for a request to a group without a leader. It names the group's volumes. */
    public NoLeaderException noLeader(int group) {
        List<String> volumes = catalog.state().volumesIn(group);
        return new NoLeaderException((group == ClusterMap.CATALOG_GROUP ? "the catalog" : "group " + group)
                + (volumes.isEmpty() ? "" : " (" + Names.list(volumes) + ")")
                + " has no leader, for which most of its nodes have to be up: see `blocklane cluster status`");
    }
}
