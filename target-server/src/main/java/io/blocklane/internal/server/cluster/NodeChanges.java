package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What an admin can do to the set of nodes: add, replace, drain and remove. */
public final class NodeChanges {
    private static final Logger LOG = LoggerFactory.getLogger(NodeChanges.class);
    private static final Duration POLL = Duration.ofMillis(100);

    private final NodeContext node;
    private final Catalog catalog;
    private final Membership membership;
    private final Groups groups;
    private final Gossip gossip;
    private final Peers peers;

    NodeChanges(NodeContext node, Catalog catalog, Membership membership, Groups groups, Gossip gossip, Peers peers) {
        this.node = node;
        this.catalog = catalog;
        this.membership = membership;
        this.groups = groups;
        this.gossip = gossip;
        this.peers = peers;
    }

    /**
     * @param replaces the node to replace, if any. If that node is down it is removed at once, and otherwise once the
     *     new node has its replicas
     */
    public void add(String name, String address, @Nullable String replaces) throws IOException {
        catalog.refresh();
        String leaving = replaces == null || membership.map().removed().contains(Names.fold(replaces))
                ? null
                : membership.map().node(replaces).name();
        if (leaving != null && !isUp(leaving)) {
            requireQuorumWithout(leaving);
            ClusterChanges.Remove removal =
                    new ClusterChanges.Remove(List.of(leaving), ClusterChanges.Loss.NODES, gossip.nodesDown());
            // Validate the addition first, so that a mistake in the new node's name does not remove the old node.
            var unused = new ClusterChanges.Add(name, address, null).applyTo(removal.applyTo(catalog.state()));
            catalog.apply(removal);
            leaving = null;
        }
        if (catalog.apply(new ClusterChanges.Add(name, address, leaving))) {
            LOG.info("Added node {}", Names.fold(name));
        }
    }

    /**
     * Throws unless each of the node's groups has another node as its leader. Otherwise the node may have the only copy
     * of the latest writes. A group without volumes has nothing to lose.
     */
    private void requireQuorumWithout(String name) {
        List<String> atRisk = membership.map().groups().stream()
                .filter(group -> {
                    String leader = groups.get(group.number()).leader();
                    return group.holders().contains(name) && (leader == null || leader.equals(name));
                })
                .flatMap(group -> catalog.state().volumesIn(group.number()).stream())
                .toList();
        if (!atRisk.isEmpty()) {
            throw CatalogException.conflict("without node '" + name + "' there is no leader for " + Names.list(atRisk)
                    + ": wait for one, bring a node back, or delete those volumes;"
                    + " docs/guides/clusters.md says how to give up a lost quorum");
        }
    }

    private boolean isUp(String name) {
        return gossip.reports().containsKey(name) || gossip.problem(name).isEmpty();
    }

    public void drain(String name, boolean drain) throws IOException {
        if (catalog.apply(new ClusterChanges.Drain(name, drain, gossip.nodesDown()))) {
            LOG.info("Node {} is {}", Names.fold(name), drain ? "draining" : "back in service");
        }
    }

    public void setMaintenance(String name, boolean maintenance) throws IOException {
        FeatureLevel.of(membership.catalog(), gossip).require(Feature.NODE_SETTINGS);
        if (catalog.apply(new ClusterChanges.Maintenance(name, maintenance))) {
            LOG.info("Node {} is {} maintenance", Names.fold(name), maintenance ? "in" : "out of");
        }
    }

    public void rebalance() throws IOException {
        membership.map().nodes().stream()
                .map(ClusterMap.Node::name)
                .filter(name -> membership.map().isActive(name) && !isUp(name))
                .findAny()
                .ifPresent(name -> {
                    throw CatalogException.conflict("node '" + name
                            + "' is down, and would be given replicas: start, drain or remove it first");
                });
        if (catalog.apply(new ClusterChanges.Rebalance())) {
            LOG.info("Rebalancing the replicas");
        }
    }

    /**
     * Removes nodes. If {@code loss} allows any loss, the groups that are left without a quorum continue from a
     * surviving replica.
     */
    public void remove(List<String> names, ClusterChanges.Loss loss) throws IOException {
        catalog.refresh();
        List<String> nodes = names.stream()
                .map(name -> membership.map().node(name).name())
                .distinct()
                .toList();
        if (nodes.contains(node.name())) {
            throw CatalogException.conflict("a node cannot remove itself: ask another");
        }
        ClusterChanges.Remove removal = new ClusterChanges.Remove(nodes, loss, gossip.nodesDown());
        if (loss != ClusterChanges.Loss.NONE) {
            nodes.stream().filter(this::isUp).findAny().ifPresent(name -> {
                throw CatalogException.conflict("node '" + name + "' is up: drain it, or stop it for good first");
            });
            // Validate the removal first. The catalog's group may have to give up its quorum to commit the removal, and
            // that cannot be undone.
            var unused = removal.applyTo(catalog.state());
            peers.callOthers(new Request.Abandon(nodes));
            groups.parts(ClusterMap.CATALOG_GROUP).quorumRecovery().abandon(nodes);
            awaitCatalogLeader();
        }
        catalog.apply(removal);
        LOG.info("Removed {}", String.join(", ", nodes));
        awaitCatalogWithout(nodes);
        if (loss != ClusterChanges.Loss.NONE && membership.has(Feature.RECONCILE_REQUEST)) {
            awaitReconciliation();
        }
    }

    /**
     * Waits for the groups to be reconciled with the catalog, so that the next command sees what is left. A group that
     * takes too long is reconciled later, once it has a leader.
     */
    private void awaitReconciliation() throws IOException {
        Set<Integer> pending = membership.map().groups().stream()
                .map(ClusterMap.Group::number)
                .collect(Collectors.toCollection(TreeSet::new));
        waitAtMost(node.options().patience().multipliedBy(2), () -> {
            pending.removeIf(this::isReconciled);
            return pending.isEmpty();
        });
        catalog.refresh();
    }

    private boolean isReconciled(int group) {
        String leader = groups.get(group).leader();
        try {
            return leader != null
                    && peers.call(
                            leader, new Request.Reconcile(group), node.options().patience());
        } catch (IOException e) {
            LOG.debug("Group {} is not reconciled yet: {}", group, e.getMessage());
            return false;
        }
    }

    /** The admin stops the nodes next, and while they are voters, the catalog's quorum may depend on them. */
    private void awaitCatalogWithout(List<String> nodes) throws IOException {
        waitAtMost(node.options().patience(), () -> !isCatalogVoter(nodes));
    }

    private boolean isCatalogVoter(List<String> nodes) {
        Replica own = groups.catalog().local().replica();
        return own != null
                && (own.applied().joint()
                        || nodes.stream().anyMatch(own.applied().voters()::containsKey));
    }

    private void awaitCatalogLeader() throws IOException {
        waitAtMost(node.options().patience(), () -> groups.catalog().leader() != null);
    }

    private void waitAtMost(Duration time, BooleanSupplier condition) throws IOException {
        long deadline = node.clock().after(time);
        while (!condition.getAsBoolean() && !node.clock().hasReached(deadline)) {
            node.clock().sleep(POLL);
        }
    }
}
