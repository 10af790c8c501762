package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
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
 * removed a node, each new leader does so, and again after each further removal. So nothing has to be remembered through
 * a crash, and it does not matter when a group gets its quorum back.
 */
final class Reconciler {
    private static final Logger LOG = LoggerFactory.getLogger(Reconciler.class);

    /** When a group was last found to agree with the catalog. */
    private record Agreement(Leadership lead, int removedNodes) {}

    private final Catalog catalog;
    private final SharedCatalog sharedCatalog;
    private final Membership membership;
    private final Groups groups;
    private final Map<Integer, Agreement> agreements = new ConcurrentHashMap<>();
    /** By group, how many of its changes have been void since it was last reconciled. */
    private final Map<Integer, Integer> doubts = new ConcurrentHashMap<>();

    Reconciler(Catalog catalog, SharedCatalog sharedCatalog, Membership membership, Groups groups) {

        this.catalog = catalog;
        this.sharedCatalog = sharedCatalog;
        this.membership = membership;
        this.groups = groups;
    }

    /** For a group that could not make a change that the catalog asked for. */
    void distrust(int group) {
        doubts.merge(group, 1, Integer::sum);
    }

    /** For the node's upkeep. */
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
        Leadership lead = group.serving();
        int removed = membership.map().removed().size();
        return lead != null
                && membership.map().group(group.number()).isPresent()
                && (doubts.containsKey(group.number())
                        || (lead.replica().hasUnreconciledLoss()
                                && groups.parts(group.number()).verifier().isVerified())
                        || (removed > 0 && !new Agreement(lead, removed).equals(agreements.get(group.number()))));
    }

    /** On the group's leader. False if a change to volumes was under way, and it has to be tried again. */
    boolean reconcile(Group group) throws IOException {
        Leadership lead = group.leadership();
        Integer doubt = doubts.get(group.number());
        sharedCatalog.catchUp();
        CatalogState before = catalog.state();
        if (before.header().firstIntent(group.number()).isPresent()) {
            return false;
        }
        AtomicReference<@Nullable Reconciliation> found = new AtomicReference<>();
        lead.commitControlEntry(() -> {
            found.set(new Reconciliation(
                    group.number(),
                    before.header().nextSerial(),
                    lead.replica().number(Replica.SERIAL),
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
        agreements.put(
                group.number(), new Agreement(lead, before.cluster().removed().size()));
        if (doubt != null) {
            doubts.remove(group.number(), doubt);
        }
        return true;
    }

    private static List<Reconciliation.Held> inventory(Replica replica) throws IOException {
        SortedMap<Long, VolumeAncestry> lines = new TreeMap<>(replica.ancestries());
        // A clone has the stretches of its origin too, and the lowest id is the oldest volume.
        Map<Long, Long> volumeByStretch = new HashMap<>();
        lines.forEach((id, line) -> {
            if (line.takesWrites()) {
                line.stretches().forEach(stretch -> volumeByStretch.putIfAbsent(stretch.born(), id));
            }
        });
        List<Reconciliation.Held> held = new ArrayList<>();
        for (Map.Entry<Long, VolumeAncestry> line : lines.entrySet()) {
            VolumeSpec spec = replica.store()
                    .find(line.getKey())
                    .orElseThrow(() -> new IOException("the replica's store lacks volume " + line.getKey()))
                    .spec();
            boolean snapshot = !line.getValue().takesWrites();
            Long source = snapshot ? volumeByStretch.get(line.getValue().last().born()) : null;
            held.add(new Reconciliation.Held(spec, snapshot, source, Catalog.newWwid()));
        }
        return held;
    }
}
