package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.Debounce;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Notices replicas that have been out of service for {@code cluster.rebuild-after-seconds}, and has them rebuilt on
 * other nodes. Every node keeps the time, so that a change of the catalog's leader does not start it again.
 */
public final class LostReplicas {

    private record Key(int group, String node) {}

    private final NodeContext node;
    private final Membership membership;
    private final Gossip gossip;
    private final Map<Key, Debounce> outOfService = new HashMap<>();

    public LostReplicas(NodeContext node, Membership membership, Gossip gossip) {
        this.node = node;
        this.membership = membership;
        this.gossip = gossip;
    }

    /** Returns the rebuild that is due next. Call this regularly, from one thread at a time. */
    public Optional<ClusterChanges.Rebuild> nextRebuild() {
        CatalogState catalog = membership.catalog().state();
        ClusterMap map = catalog.cluster();
        Duration delay = node.options().rebuildAfter();
        // A replica that fails again and again looks well between its faults, so only a verified one stops its clock.
        List<Key> lost = map.groups().stream()
                .flatMap(group -> group.wanted().stream().map(name -> new Key(group.number(), name)))
                .filter(key -> !delay.isZero() && !map.node(key.node()).maintenance())
                .filter(key -> isOutOfService(key)
                        || (outOfService.containsKey(key) && !gossip.isVerified(key.node(), key.group())))
                .toList();
        outOfService.keySet().retainAll(lost);
        List<Key> overdue = lost.stream()
                .filter(key -> outOfService
                        .computeIfAbsent(key, unused -> new Debounce(node.clock()))
                        .isTrueFor(true, delay))
                .toList();
        // Only a group with a serving leader is known to have every write among the replicas that are left.
        return overdue.stream()
                .filter(this::isOutOfService)
                .filter(key -> gossip.logs(key.group()).values().stream().anyMatch(NodeReport.Log::serving))
                .map(key -> new ClusterChanges.Rebuild(key.group(), key.node(), nodesWithRoomFor(key.group(), map)))
                .filter(rebuild -> !rebuild.applyTo(catalog).cluster().equals(map))
                .findFirst();
    }

    private boolean isOutOfService(Key key) {
        // A node that only this one cannot reach may still follow its groups.
        return gossip.nodesNotReaching(key.node()).containsAll(gossip.nodesUp())
                || gossip.replica(key.node(), key.group())
                        .filter(part -> part.fault() != null && part.copy() == null)
                        .isPresent();
    }

    /** The groups that a node is yet to receive count against its room. */
    private Set<String> nodesWithRoomFor(int group, ClusterMap map) {
        return gossip.reports().entrySet().stream()
                .filter(report -> !isOutOfService(new Key(group, report.getKey())))
                .filter(report -> report.getValue().available()
                        > map.groups().stream()
                                .filter(other -> other.number() == group
                                        || other.wanted().contains(report.getKey()))
                                .mapToLong(other -> bytesOf(other.number()) - bytesOn(report.getKey(), other.number()))
                                .sum())
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    private long bytesOf(int group) {
        return gossip.reports().keySet().stream()
                .mapToLong(name -> bytesOn(name, group))
                .max()
                .orElse(0);
    }

    private long bytesOn(String name, int group) {
        return gossip.replica(name, group).map(NodeReport.ReplicaReport::bytes).orElse(0L);
    }
}
