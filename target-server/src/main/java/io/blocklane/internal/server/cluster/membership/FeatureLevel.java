package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The cluster's feature level and the levels that its nodes support, at one moment.
 *
 * @param supported the highest level that each node supports, by name, for the nodes that are up
 */
public record FeatureLevel(CatalogState catalog, Map<String, Integer> supported) {
    public static FeatureLevel of(CatalogCopy catalog, Gossip gossip) {
        return new FeatureLevel(
                catalog.state(),
                gossip.reports().entrySet().stream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, report -> report.getValue().level())));
    }

    /** The change that raises the level, if every node is up and supports a higher one. */
    public Optional<CatalogChange> raise() {
        CatalogChange raise = new ClusterChanges.RaiseLevel(supported);
        return raise.applyTo(catalog).cluster().level() > catalog.cluster().level()
                ? Optional.of(raise)
                : Optional.empty();
    }

    /** @throws CatalogException if the cluster lacks the feature. The message names the nodes to upgrade */
    public void require(Feature feature) {
        int level = catalog.cluster().level();
        if (level >= feature.level()) {
            return;
        }
        List<String> behind = catalog.cluster().nodes().stream()
                .map(ClusterMap.Node::name)
                .filter(name -> supported.getOrDefault(name, level) < feature.level())
                .map(name -> supported.containsKey(name) ? name : name + " (which is down)")
                .toList();
        throw CatalogException.conflict(feature.description() + " needs feature level " + feature.level()
                + ", and the cluster is at level " + level + ": "
                + (behind.isEmpty()
                        ? "it rises in a moment if the catalog has a leader, so try again"
                        : "upgrade and start " + String.join(", ", behind) + ", as docs/guides/upgrades.md says"));
    }

    /** Returns why a node that supports only level {@code supported} cannot be a member, or empty if it can. */
    public static Optional<String> refusal(ClusterMap map, String name, int supported) {
        return supported >= map.level()
                ? Optional.empty()
                : Optional.of("node " + name + " supports feature level " + supported + ", and the cluster is at level "
                        + map.level() + ": upgrade that node");
    }
}
