package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.catalog.ClusterMap.Group;
import io.blocklane.internal.server.catalog.ClusterMap.Node;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which nodes each group wants. A spread over racks comes before an even number of replicas on each node. */
public final class ReplicaPlanner {
    private ReplicaPlanner() {}

    /** How many of the others are in the node's rack. */
    static long rackMates(ClusterMap map, String node, Collection<String> others) {
        Optional<String> rack = map.find(node).map(Node::rack);
        return others.stream()
                .filter(other -> !other.equals(node)
                        && rack.isPresent()
                        && rack.equals(map.find(other).map(Node::rack)))
                .count();
    }

    /** Zero if no two of the nodes share a rack, and the higher the more of them do. */
    static long crowding(ClusterMap map, Collection<String> nodes) {
        return nodes.stream().mapToLong(node -> rackMates(map, node, nodes)).sum();
    }

    /** Adds candidates until there are {@code count} nodes. Each is the first of those whose rack has fewest so far. */
    static List<String> fill(ClusterMap map, List<String> chosen, List<String> candidates, int count) {
        List<String> nodes = new ArrayList<>(chosen);
        while (nodes.size() < count && !nodes.containsAll(candidates)) {
            nodes.add(candidates.stream()
                    .filter(node -> !nodes.contains(node))
                    .min(Comparator.comparingLong(node -> rackMates(map, node, nodes)))
                    .orElseThrow());
        }
        return nodes;
    }

    /** The active nodes that are up and can take another group, the one with fewest first. */
    private static List<String> substitutes(ClusterMap map, Set<String> down) {
        return map.activeNodes().stream()
                .filter(node -> !down.contains(node) && map.groupsWanting(node).size() < ClusterMap.MAX_GROUPS_PER_NODE)
                .sorted(Comparator.comparingInt(node -> map.groupsWanting(node).size()))
                .toList();
    }

    private static List<String> without(Group group, String node) {
        return group.wanted().stream().filter(other -> !other.equals(node)).toList();
    }

    /**
     * Reassigns each group's replicas from the nodes that are removed, draining or leaving, as far as active nodes can
     * take them. A node that is down gets one only if the group would otherwise want too few.
     */
    static ClusterMap refill(ClusterMap before, Set<String> down) {
        ClusterMap map = before;
        for (Group group : before.groups()) {
            List<String> active = fill(
                    map,
                    group.wanted().stream().filter(before::isActive).toList(),
                    substitutes(map, down),
                    group.replicas());
            map = map.with(group.wanting(Stream.of(active, group.wanted(), group.holders(), substitutes(map, Set.of()))
                    .flatMap(List::stream)
                    .filter(node -> before.find(node).isPresent())
                    .distinct()
                    .limit(group.replicas())
                    .toList()));
        }
        return map;
    }

    /** Moves one replica to the best of the candidates, if there is one. A node that still has the data is the best. */
    static ClusterMap replace(ClusterMap map, Group group, String leaving, Set<String> candidates) {
        List<String> nodes = fill(
                map,
                without(group, leaving),
                substitutes(map, Set.of()).stream()
                        .filter(node -> candidates.contains(node) && !node.equals(leaving))
                        .sorted(Comparator.comparing(node -> !group.holders().contains(node)))
                        .toList(),
                group.wanted().size());
        return nodes.size() < group.wanted().size() ? map : map.with(group.wanting(nodes));
    }

    /**
     * Rebalances replicas onto {@code newcomer} from the nodes that have most. A group's only replica stays where it
     * is, since its hosts may know no other node.
     */
    static ClusterMap share(ClusterMap before, String newcomer) {
        ClusterMap map = before;
        for (Group group : before.groups()) {
            ClusterMap now = map;
            ToIntFunction<String> load = node -> now.groupsWanting(node).size();
            Optional<String> busiest = group.wanted().stream()
                    .filter(node ->
                            rackMates(now, newcomer, without(group, node)) <= rackMates(now, node, group.wanted()))
                    .max(Comparator.comparingInt(load))
                    .filter(node -> load.applyAsInt(node) > load.applyAsInt(newcomer) + 1);
            if (group.replicas() > 1 && !group.wanted().contains(newcomer) && busiest.isPresent()) {
                map = replace(map, group, busiest.get(), Set.of(newcomer));
            }
        }
        return map;
    }

    /** Gives a group another number of replicas. Of those that it has, it keeps the leader's first, and then those that are up. */
    static ClusterMap withReplicas(ClusterMap map, Group group, int count, Set<String> up, @Nullable String leader) {
        List<String> present = group.wanted().stream()
                .sorted(Comparator.comparing((String node) -> !node.equals(leader))
                        .thenComparing(node -> !up.contains(node))
                        .thenComparing(node -> !group.holders().contains(node)))
                .toList();
        List<String> spare = substitutes(map, Set.of());
        List<String> nodes = fill(map, List.of(), present, count);
        nodes = fill(map, nodes, spare.stream().filter(up::contains).toList(), count);
        nodes = fill(map, nodes, spare, count);
        if (nodes.size() < count || nodes.stream().filter(up::contains).count() <= count / 2) {
            throw Placement.tooFewNodes(count);
        }
        return map.with(
                new Group(group.number(), count, nodes.stream().sorted().toList(), group.holders(), group.settledAt()));
    }

    static ClusterMap spreadOverRacks(ClusterMap before, Set<String> down) {
        ClusterMap map = before;
        for (Group group : before.groups()) {
            for (String node : group.wanted()) {
                Group now = map.group(group.number()).orElseThrow();
                ClusterMap moved = replace(map, now, node, Set.copyOf(substitutes(map, down)));
                if (crowding(map, moved.group(group.number()).orElseThrow().wanted()) < crowding(map, now.wanted())) {
                    map = moved;
                }
            }
        }
        return map;
    }

    /** The groups that {@link #rebalance} would spread over more racks. */
    public static Set<Integer> crowdedGroups(ClusterMap map) {
        return spreadOverRacks(map, Set.of()).groups().stream()
                .filter(group -> !map.groups().contains(group))
                .map(Group::number)
                .collect(Collectors.toSet());
    }

    /** All active nodes must be up. Each move empties a draining node, lessens the crowding or evens the nodes out, so this ends. */
    static ClusterMap rebalance(ClusterMap before) {
        ClusterMap map = spreadOverRacks(refill(before, Set.of()), Set.of());
        for (String node : before.activeNodes()) {
            map = share(map, node);
        }
        return map.equals(before) ? map : rebalance(map);
    }
}
