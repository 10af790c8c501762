package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.CatalogWriter;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.LostReplicas;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.membership.NodeIdentity;
import io.blocklane.internal.server.cluster.node.NodeContext;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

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
        Reconciler reconciler,
        LostReplicas lostReplicas) {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogUpkeep.class);

    void run() {
        Optional<ClusterChanges.Rebuild> rebuild = lostReplicas.nextRebuild();
        if (catalogGroup.leader() == null || catalogGroup.local().joined() == null) {
            return;
        }
        announceThisNode();
        if (catalogGroup.servingLeadership() != null) {
            FeatureLevel.of(membership.catalog(), gossip).raise().ifPresent(this::record);
            // Below this level, an administrator could not hold a rebuild off.
            rebuild.filter(due -> membership.has(Feature.NODE_SETTINGS)).ifPresent(this::rebuild);
        }
        catalogHome.resumeAbandonedVolumes();
        reconciler.run();
        removeDrainedNodes();
    }

    private void rebuild(ClusterChanges.Rebuild rebuild) {
        LOG.warn(
                "The replica of group {} on node {} has been out of service for too long, and is rebuilt on another node",
                rebuild.number(),
                rebuild.lost());
        record(rebuild);
    }

    /** Keeps this node's data directory, portals and rack current in the catalog. */
    private void announceThisNode() {
        List<ClusterMap.Portal> current = portals.get();
        String rack = membership.has(Feature.NODE_SETTINGS) ? node.options().rack() : null;
        if (membership
                .map()
                .find(node.name())
                .filter(own -> !own.directory().equals(identity.id())
                        || !own.portals().equals(current)
                        || !Objects.equals(own.rack(), rack))
                .isPresent()) {
            record(new ClusterChanges.Announce(node.name(), identity.id(), current, rack, gossip.nodesDown()));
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
                record(new ClusterChanges.Remove(List.of(other.name()), ClusterChanges.Loss.NONE, gossip.nodesDown()));
            }
        }
    }

    private void record(CatalogChange change) {
        node.clock().join(writer.record(change));
    }
}
