package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.catalog.ClusterMap.Group;
import io.blocklane.internal.server.catalog.ClusterMap.Node;
import io.blocklane.internal.server.catalog.ClusterMap.State;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The changes to a cluster's nodes. They say where each group should be, and the groups' leaders then move them. Those
 * that take the nodes that are {@code down} give them no replicas.
 */
public final class ClusterChanges {
    /** A node's two SCSI port identifiers have to fit 16 bits. */
    private static final int MAX_NODE_NUMBER = 30_000;

    /**
     * An upper bound on the changes that a surviving replica of the catalog can have missed while other replicas
     * committed them. A forced removal skips this many ids and serials, so that none that a group has seen is given out
     * again.
     */
    public static final long LOST_CHANGES = 1 << 20;

    private ClusterChanges() {}

    /** The catalog that every founder starts from. */
    public static CatalogState found(String id, Map<String, String> addresses) {
        ClusterMap map = ClusterMap.NONE;
        for (Map.Entry<String, String> founder : new TreeMap<>(addresses).entrySet()) {
            map = map.with(Node.unannounced(founder.getKey(), map.nextNode(), founder.getValue(), State.ACTIVE));
        }
        return CatalogState.EMPTY.with(Header.EMPTY.withId(id).with(map));
    }

    /** @param replaces a running node that leaves once the new node has its replicas */
    public record Add(String name, String address, @Nullable String replaces) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            ClusterMap map = state.cluster();
            String key = Names.check("node", name);
            if (replaces != null) {
                map = map.with(map.node(replaces).in(State.LEAVING));
            }
            if (map.find(key)
                    .filter(node ->
                            node.state() == State.JOINING && node.address().equals(address))
                    .isPresent()) {
                return state.with(map);
            }
            if (map.find(key).isPresent() || map.removed().contains(key)) {
                throw CatalogException.conflict(
                        "the name '" + key + "' belongs, or belonged, to another node: choose a new one");
            }
            map.nodes().stream()
                    .filter(node -> node.address().equals(address))
                    .findAny()
                    .ifPresent(node -> {
                        throw CatalogException.conflict(
                                "node '" + node.name() + "' has that address: stop it, and use `cluster replace`");
                    });
            if (map.nodes().size() >= ClusterMap.MAX_NODES || map.nextNode() > MAX_NODE_NUMBER) {
                throw CatalogException.conflict("a cluster has at most " + ClusterMap.MAX_NODES + " nodes");
            }
            return state.with(map.with(Node.unannounced(key, map.nextNode(), address, State.JOINING)));
        }
    }

    /**
     * Records the data directory, the portals and the rack of a node that has started. A joining node becomes active, and gets
     * its share of the replicas.
     */
    public record Announce(
            String name,
            String directory,
            List<ClusterMap.Portal> portals,
            @Nullable String rack,
            Set<String> down) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            Node node = state.cluster().node(name);
            if (!node.directory().isEmpty() && !node.directory().equals(directory)) {
                throw CatalogException.conflict("node '" + name + "' has joined with another data directory");
            }
            boolean joining = node.state() == State.JOINING;
            ClusterMap map = state.cluster()
                    .with(new Node(
                            name,
                            node.number(),
                            node.address(),
                            joining ? State.ACTIVE : node.state(),
                            directory,
                            portals,
                            rack,
                            node.maintenance(),
                            node.adopted()));
            map = joining ? ReplicaPlanner.share(ReplicaPlanner.refill(map, down), name) : map;
            return state.with(Objects.equals(rack, node.rack()) ? map : ReplicaPlanner.spreadOverRacks(map, down));
        }
    }

    /** @param drain false to put the node back into service */
    public record Drain(String name, boolean drain, Set<String> down) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            Node node = state.cluster().node(name);
            if (node.state() == State.JOINING) {
                throw CatalogException.conflict(
                        "node '" + node.name() + "' has not joined yet: start it, or remove it");
            }
            if (drain != (node.state() == State.ACTIVE)) {
                return state;
            }
            ClusterMap map =
                    ReplicaPlanner.refill(state.cluster().with(node.in(drain ? State.DRAINING : State.ACTIVE)), down);
            return state.with(drain || down.contains(node.name()) ? map : ReplicaPlanner.share(map, node.name()));
        }
    }

    /** Holds off the rebuilding of a node's replicas, or allows it again. */
    public record Maintenance(String name, boolean maintenance) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.with(state.cluster().with(state.cluster().node(name).withMaintenance(maintenance)));
        }
    }

    /**
     * Gives a group a replica on another node, in place of one that is lost. Does nothing if no node can take it.
     *
     * @param candidates the nodes that are up, and have room for the group
     */
    public record Rebuild(int number, String lost, Set<String> candidates) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            ClusterMap map = state.cluster();
            return map.group(number)
                    .filter(group ->
                            group.wanted().contains(lost) && !map.node(lost).maintenance())
                    .map(group -> state.with(ReplicaPlanner.replace(map, group, lost, candidates)))
                    .orElse(state);
        }
    }

    /** Spreads the replicas over the racks, and evenly over the active nodes. */
    public record Rebalance() implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.with(ReplicaPlanner.rebalance(state.cluster()));
        }
    }

    /**
     * Raises the feature level to the highest that every node supports, and never lowers it.
     *
     * @param supported the level that each node supports. A node that is not listed, as when it was added meanwhile,
     *     keeps the level from rising
     */
    public record RaiseLevel(Map<String, Integer> supported) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            ClusterMap map = state.cluster();
            int common = map.nodes().stream()
                    .mapToInt(node -> supported.getOrDefault(node.name(), ClusterMap.FIRST_LEVEL))
                    .min()
                    .orElse(ClusterMap.FIRST_LEVEL);
            return common > map.level() ? state.with(map.withLevel(common)) : state;
        }
    }

    /** What a removal may cost. */
    public enum Loss {
        NONE,
        /** The nodes are gone for good, and their replicas are given up. */
        NODES,
        /** Like {@link #NODES}, and the volumes that no other node has a replica of are deleted. */
        VOLUMES
    }

    public record Remove(List<String> names, Loss loss, Set<String> down) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            boolean lost = loss != Loss.NONE;
            ClusterMap map = state.cluster();
            for (String name : names) {
                Node node = map.node(name);
                if (!lost && map.groups().stream().anyMatch(group -> group.involves(node.name()))) {
                    throw CatalogException.needsForce(
                            "node '" + node.name() + "' holds replicas, which would be given up: unless it is gone"
                                    + " for good, drain it first, onto a new node if the others have them all");
                }
                map = map.without(node);
            }
            if (map.nodes().size() < (lost ? 1 : ClusterMap.MIN_NODES)
                    && map.nodes().size() < state.cluster().nodes().size()
                    && names.stream()
                            .anyMatch(name -> state.cluster().node(name).state() != State.JOINING)) {
                throw CatalogException.conflict(
                        "a cluster needs " + ClusterMap.MIN_NODES + " nodes: add another first");
            }
            Header header = state.header();
            CatalogState next = lost
                    ? state.with(
                            header.countingFrom(header.nextVolume() + LOST_CHANGES, header.nextSerial() + LOST_CHANGES))
                    : state;
            for (Group group : map.groups()) {
                if (map.removed().containsAll(group.holders())) {
                    next = forget(next, group);
                    map = map.without(group);
                }
            }
            return next.with(ReplicaPlanner.refill(map, down));
        }

        private CatalogState forget(CatalogState before, Group group) {
            CatalogState state = before;
            for (GroupMove move : before.header().moves()) {
                if (move.to() == group.number() && move.phase() != GroupMove.Phase.SWITCHED) {
                    state = MoveChanges.end(state, move);
                } else if (move.involves(group.number())) {
                    // What the other group holds may be all that is left, so it stays for the reconciliation to list.
                    state = state.with(state.header().without(move));
                }
            }
            List<String> volumes = state.volumesIn(group.number());
            if (!volumes.isEmpty() && loss != Loss.VOLUMES) {
                throw CatalogException.conflict("no other node has a replica of " + Names.list(volumes)
                        + ": bring one back, or add --delete-volumes");
            }
            Header header =
                    state.header().withoutIntents(intent -> intent.change().group() == group.number());
            for (Map.Entry<String, VolumeSpec> scratch :
                    state.header().scratch().entrySet()) {
                if (VolumeSpec.groupOf(scratch.getValue().id()) == group.number()) {
                    header = header.withScratch(scratch.getKey(), null);
                }
            }
            return state.with(header).withoutVolumes(entry -> entry.group() == group.number());
        }
    }

    /** A leader reports which nodes hold its group. */
    public record RecordHolders(int number, List<String> holders, long index) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.cluster()
                    .group(number)
                    .filter(group -> group.settledAt() < index)
                    .map(group -> state.with(
                            state.cluster().with(new Group(number, group.replicas(), group.wanted(), holders, index))))
                    .orElse(state);
        }
    }
}
