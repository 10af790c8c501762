package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.catalog.Reconciliation;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.VolumeAncestry;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares the catalog with the groups that this node leads, and applies a {@link Reconciliation}. Once a cluster has
 * removed a node, every new leader reconciles its group, and does so again after each further removal. So no state has
 * to survive a crash, and it does not matter when a group gets its quorum back.
 */
final class Reconciler {
    private static final Logger LOG = LoggerFactory.getLogger(Reconciler.class);

    /** The state of things when a group last agreed with the catalog. A move that ends can leave data unlisted. */
    private record Agreement(Leadership lead, int removedNodes, List<Long> moves) {
        Agreement(Leadership lead, int group, CatalogState catalog) {
            this(
                    lead,
                    catalog.cluster().removed().size(),
                    catalog.header().moves().stream()
                            .filter(move -> move.involves(group))
                            .map(GroupMove::serial)
                            .toList());
        }
    }

    private final Catalog catalog;
    private final ClusterHome catalogHome;
    private final Membership membership;
    private final Groups groups;
    private final Map<Integer, Agreement> agreements = new ConcurrentHashMap<>();
    /** By group, how many intents the group could not apply since it was last reconciled. */
    private final Map<Integer, Integer> doubts = new ConcurrentHashMap<>();

    Reconciler(Catalog catalog, ClusterHome catalogHome, Membership membership, Groups groups) {

        this.catalog = catalog;
        this.catalogHome = catalogHome;
        this.membership = membership;
        this.groups = groups;
    }

    /** Schedules the reconciliation of a group that could not apply one of the catalog's intents. */
    void scheduleReconciliation(int group) {
        doubts.merge(group, 1, Integer::sum);
    }

    /** Reconciles every group that is due. {@link CatalogUpkeep} calls this periodically. */
    void run() {
        for (Group group : groups.all().filter(this::isDue).toList()) {
            try {
                reconcile(group);
            } catch (IOException e) {
                LOG.debug("Group {} has yet to be compared with the catalog: {}", group.number(), e.getMessage());
            }
        }
    }

    private boolean isDue(Group group) {
        Leadership lead = group.servingLeadership();
        int removed = membership.map().removed().size();
        return lead != null
                && membership.map().group(group.number()).isPresent()
                && (doubts.containsKey(group.number())
                        || (lead.replica().hasUnreconciledLoss()
                                && groups.parts(group.number()).verifier().isVerified())
                        || (removed > 0
                                && !new Agreement(lead, group.number(), catalog.state())
                                        .equals(agreements.get(group.number()))));
    }

    /**
     * Reconciles a group that this node leads. Returns false if a change to volumes was under way, in which case the
     * caller has to try again.
     */
    boolean reconcile(Group group) throws IOException {
        Leadership lead = group.requireLeadership();
        Integer doubt = doubts.get(group.number());
        catalogHome.catchUp();
        CatalogState before = catalog.state();
        if (before.header().firstIntent(group.number()).isPresent()) {
            return false;
        }
        AtomicReference<@Nullable Reconciliation> found = new AtomicReference<>();
        lead.commitControlEntry(() -> {
            found.set(new Reconciliation(
                    group.number(),
                    before.header().nextSerial(),
                    lead.replica().numericRecord(Replica.SERIAL),
                    inventory(lead.replica()),
                    System.currentTimeMillis()));
            return null;
        });
        Reconciliation change = requireNonNull(found.get());
        try {
            CatalogState after = change.applyTo(before);
            if (catalog.apply(change)) {
                Reconciliation.describe(before, after)
                        .forEach(sentence -> LOG.warn("Group {}: {}", group.number(), sentence));
            }
        } catch (CatalogException e) {
            LOG.debug("Group {} has to be compared with the catalog again: {}", group.number(), e.getMessage());
            return false;
        }
        lead.replica().noteReconciled();
        agreements.put(group.number(), new Agreement(lead, group.number(), before));
        if (doubt != null) {
            doubts.remove(group.number(), doubt);
        }
        return true;
    }

    private static List<Reconciliation.Held> inventory(Replica replica) throws IOException {
        SortedMap<Long, VolumeAncestry> ancestries = new TreeMap<>(replica.ancestries());
        // A clone's ancestry includes the stretches of its origin. Each stretch is attributed to the lowest id, which
        // is the oldest volume.
        Map<Long, Long> volumeByStretch = new HashMap<>();
        ancestries.forEach((id, ancestry) -> {
            if (ancestry.takesWrites()) {
                ancestry.stretches().forEach(stretch -> volumeByStretch.putIfAbsent(stretch.born(), id));
            }
        });
        List<Reconciliation.Held> held = new ArrayList<>();
        for (Map.Entry<Long, VolumeAncestry> ancestry : ancestries.entrySet()) {
            VolumeSpec spec = replica.store()
                    .find(ancestry.getKey())
                    .orElseThrow(() -> new IOException("the replica's store lacks volume " + ancestry.getKey()))
                    .spec();
            boolean snapshot = !ancestry.getValue().takesWrites();
            Long source =
                    snapshot ? volumeByStretch.get(ancestry.getValue().last().born()) : null;
            held.add(new Reconciliation.Held(spec, snapshot, source, Catalog.newWwid()));
        }
        return held;
    }
}
