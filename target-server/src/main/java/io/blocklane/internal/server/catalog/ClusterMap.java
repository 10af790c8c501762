package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A cluster's nodes, and the Raft groups that hold its volumes. The map is empty on a single server.
 *
 * @param removed the names of former nodes, whose certificates are no longer accepted
 * @param raisedTo the feature level. At the first level it is null and not stored, because nodes of that level do not
 *     know the field
 */
public record ClusterMap(
        @JsonProperty("nextNode") int nextNode,
        @JsonProperty("nextGroup") int nextGroup,
        @JsonProperty("nodes") List<Node> nodes,
        @JsonProperty("groups") List<Group> groups,
        @JsonProperty("removed") List<String> removed,

        @JsonProperty("level") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        Integer raisedTo) {
    static final ClusterMap NONE = new ClusterMap(1, 1, List.of(), List.of(), List.of(), null);

    /** The feature level of release 0.1.0, at which every cluster starts. */
    public static final int FIRST_LEVEL = 1;

    /** The number of the Raft group that replicates the catalog. Every node is in it. */
    public static final int CATALOG_GROUP = 0;

    public static final int MIN_NODES = 3;
    public static final int MAX_NODES = 32;
    public static final int MAX_GROUPS_PER_NODE = 8;

    public enum State {
        /** The node was added, and has not been started yet. */
        @JsonProperty("JOINING")
        JOINING,
        @JsonProperty("ACTIVE")
        ACTIVE,
        /** The node's replicas move to other nodes, and it leads no group that another node can lead. */
        @JsonProperty("DRAINING")
        DRAINING,
        /** Like {@link #DRAINING}, and the node is removed once it holds no replica. */
        @JsonProperty("LEAVING")
        LEAVING
    }

    /**
     * @param number the node's number. It is never reused, because SCSI port identifiers are derived from it
     * @param directory the random id of the node's data directory, or empty until the node has started
     * @param rack null for a node that shares a rack with no other
     * @param maintenance whether its replicas stay with it however long it is down
     * @param adopted whether the node was a single server, and so keeps that server's iSCSI portal group tag
     */
    public record Node(
            @JsonProperty("name") String name,
            @JsonProperty("number") int number,
            @JsonProperty("address") String address,
            @JsonProperty("state") State state,
            @JsonProperty("directory") String directory,
            @JsonProperty("portals") List<Portal> portals,

            @JsonProperty("rack") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String rack,

            @JsonProperty("maintenance") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
            boolean maintenance,

            @JsonProperty("adopted") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
            boolean adopted) {

        static Node unannounced(String name, int number, String address, State state) {
            return new Node(name, number, address, state, "", List.of(), null, false, false);
        }

        static Node adopted(String name, String address, List<Portal> portals) {
            return new Node(name, NONE.nextNode, address, State.ACTIVE, "", portals, null, false, true);
        }

        Node in(State next) {
            return new Node(name, number, address, next, directory, portals, rack, maintenance, adopted);
        }

        Node withMaintenance(boolean next) {
            return new Node(name, number, address, state, directory, portals, rack, next, adopted);
        }
    }

    /** @param transport the label of the portal's transport */
    public record Portal(
            @JsonProperty("transport") String transport,
            @JsonProperty("address") String address,
            @JsonProperty("port") int port) {}

    /**
     * The placement of one Raft group.
     *
     * @param wanted the nodes that should hold a replica
     * @param holders the nodes that hold a replica, as the group's leader last reported
     * @param settledAt the log index of that report, or {@link #FOUNDING} while the group is on its first holders
     */
    public record Group(
            @JsonProperty("number") int number,
            @JsonProperty("replicas") int replicas,
            @JsonProperty("wanted") List<String> wanted,
            @JsonProperty("holders") List<String> holders,
            @JsonProperty("settledAt") long settledAt) {
        public static final long FOUNDING = -1;

        public boolean involves(String node) {
            return wanted.contains(node) || holders.contains(node);
        }

        Group wanting(Collection<String> next) {
            return new Group(number, replicas, next.stream().sorted().toList(), holders, settledAt);
        }
    }

    /** The feature level: every node can read what this level stores and sends. */
    public int level() {
        return raisedTo == null ? FIRST_LEVEL : raisedTo;
    }

    ClusterMap withLevel(int next) {
        return new ClusterMap(nextNode, nextGroup, nodes, groups, removed, next);
    }

    public Optional<Node> find(String name) {
        return nodes.stream().filter(node -> node.name().equals(name)).findAny();
    }

    public Node node(String name) {
        return find(Names.fold(name))
                .orElseThrow(() -> CatalogException.notFound(
                        "there is no node " + Names.quote(name) + ": see `blocklane cluster status`"));
    }

    public Optional<Group> group(int number) {
        return groups.stream().filter(group -> group.number() == number).findAny();
    }

    public boolean isActive(String node) {
        return find(node).filter(found -> found.state() == State.ACTIVE).isPresent();
    }

    List<String> activeNodes() {
        return nodes.stream().map(Node::name).filter(this::isActive).toList();
    }

    List<Group> groupsWanting(String node) {
        return groups.stream().filter(group -> group.wanted().contains(node)).toList();
    }

    /**
     * The preferred leader of each group, chosen to spread the leaders evenly. A new group does not change the choice
     * for earlier groups.
     */
    public Map<Integer, String> balancedLeaders() {
        Map<Integer, String> leaders = new HashMap<>();
        for (Group group : groups) {
            group.wanted().stream()
                    .filter(this::isActive)
                    .min(Comparator.comparingInt(node -> Collections.frequency(leaders.values(), node)))
                    .ifPresent(node -> leaders.put(group.number(), node));
        }
        return leaders;
    }

    ClusterMap with(Node node) {
        List<Node> next = Stream.concat(
                        nodes.stream().filter(other -> other.number() != node.number()), Stream.of(node))
                .sorted(Comparator.comparingInt(Node::number))
                .toList();
        return new ClusterMap(Math.max(nextNode, node.number() + 1), nextGroup, next, groups, removed, raisedTo);
    }

    ClusterMap with(Group group) {
        List<Group> next = Stream.concat(without(group).groups.stream(), Stream.of(group))
                .sorted(Comparator.comparingInt(Group::number))
                .toList();
        return new ClusterMap(nextNode, Math.max(nextGroup, group.number() + 1), nodes, next, removed, raisedTo);
    }

    ClusterMap without(Node node) {
        return new ClusterMap(
                nextNode,
                nextGroup,
                nodes.stream().filter(other -> other.number() != node.number()).toList(),
                groups,
                Stream.concat(removed.stream(), Stream.of(node.name())).toList(),
                raisedTo);
    }

    ClusterMap without(Group group) {
        return new ClusterMap(
                nextNode,
                nextGroup,
                nodes,
                groups.stream()
                        .filter(other -> other.number() != group.number())
                        .toList(),
                removed,
                raisedTo);
    }
}
