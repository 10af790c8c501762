package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.CatalogWriter;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.membership.NodeIdentity;
import io.blocklane.internal.server.cluster.node.NodeContext;
import java.util.List;
import java.util.function.Supplier;

/** Makes the catalog changes that a node decides on without an administrator. The node runs this twice a second. */
record CatalogUpkeep(
        NodeContext node,
        NodeIdentity identity,
        Membership membership,
        Gossip gossip,
        Group catalogGroup,
        CatalogWriter writer,
        Supplier<List<ClusterMap.Portal>> portals,
        ClusterHome catalogHome,
        Reconciler reconciler) {
    void run() {
        if (catalogGroup.leader() == null || catalogGroup.local().joined() == null) {
            return;
        }
        announceThisNode();
        if (catalogGroup.servingLeadership() != null) {
            FeatureLevel.of(membership.catalog(), gossip).raise().ifPresent(this::record);
        }
        catalogHome.resumeAbandonedVolumes();
        reconciler.run();
        removeDrainedNodes();
    }

    /** Keeps this node's data directory and portals current in the catalog. */
    private void announceThisNode() {
        List<ClusterMap.Portal> current = portals.get();
        if (membership
                .map()
                .find(node.name())
                .filter(own ->
                        !own.directory().equals(identity.id()) || !own.portals().equals(current))
                .isPresent()) {
            record(new ClusterChanges.Announce(node.name(), identity.id(), current));
        }
    }

    /** Removes a node that is being replaced, once that node holds no group and its replacement has joined. */
    private void removeDrainedNodes() {
        for (ClusterMap.Node other : membership.map().nodes()) {
            if (other.state() == ClusterMap.State.LEAVING
                    && !other.name().equals(node.name())
                    && catalogGroup.servingLeadership() != null
                    && membership.map().nodes().stream().noneMatch(one -> one.state() == ClusterMap.State.JOINING)
                    && membership.map().groups().stream().noneMatch(plan -> plan.involves(other.name()))) {
                record(new ClusterChanges.Remove(List.of(other.name()), ClusterChanges.Loss.NONE));
            }
        }
    }

    private void record(CatalogChange change) {
        node.clock().join(writer.record(change));
    }
}
