package io.blocklane.internal.server.catalog;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;

/** Turns a single server's catalog into that of a cluster whose first node is that server. */
public final class AdoptedCatalog {
    private AdoptedCatalog() {}

    /**
     * The catalog keeps its id, and with it the names of its targets. Every group has one replica, and the other nodes
     * have yet to join.
     *
     * @param portals the node's own. A host that logged in before the node announced them would take it for a single server
     * @param others the addresses of the other nodes, by name
     * @param groups the group of each volume and snapshot, by its id on the single server
     */
    public static CatalogState of(
            CatalogState single,
            String node,
            String address,
            List<ClusterMap.Portal> portals,
            Map<String, String> others,
            Map<Long, Integer> groups,
            int level) {
        ClusterMap map = ClusterMap.NONE.withLevel(level).with(ClusterMap.Node.adopted(node, address, portals));
        for (int group : new TreeSet<>(groups.values())) {
            map = map.with(new ClusterMap.Group(group, 1, List.of(node), List.of(node), 0));
        }
        SortedMap<String, VolumeEntry> volumes = new TreeMap<>(single.volumes());
        volumes.replaceAll((name, entry) -> entry.with(new VolumeSpec(
                VolumeSpec.idOf(requireNonNull(groups.get(entry.id())), entry.id()),
                entry.spec().size(),
                entry.spec().blockSize(),
                false)));
        CatalogState state = single.with(map).withVolumes(volumes);
        for (Map.Entry<String, String> other : new TreeMap<>(others).entrySet()) {
            state = new ClusterChanges.Add(other.getKey(), other.getValue(), null).applyTo(state);
        }
        return state;
    }
}
