package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogHome;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.replica.ControlEntry;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The catalog of a cluster, replicated in a Raft group of its own. Its counterpart on a single server is
 * {@code SingleServerHome}. Changes use optimistic concurrency: any node computes a change from one version, and the
 * leader commits it only if that version is still the latest.
 */
final class ClusterHome implements CatalogHome {
    private static final Logger LOG = LoggerFactory.getLogger(ClusterHome.class);
    private static final int REMEMBERED_CHANGES = 64;
    /** Keeps a change below the 4 MiB that Ratis accepts in one entry, even with every quote escaped. */
    private static final int MAX_CHANGE_CHARS = 2 << 20;

    private final NodeContext node;
    private final CatalogCopy catalog;
    private final Groups groups;
    private final Gossip gossip;
    private final Peers peers;

    private final Quiescer quiescer;

    ClusterHome(NodeContext node, CatalogCopy catalog, Groups groups, Gossip gossip, Peers peers) {
        this.node = node;
        this.catalog = catalog;
        this.groups = groups;
        this.gossip = gossip;
        this.peers = peers;
        quiescer = new Quiescer(node, catalog, groups);
    }

    Quiescer quiescer() {
        return quiescer;
    }

    @Override
    public String node() {
        return node.name();
    }

    @Override
    public CatalogState state() {
        return catalog.state();
    }

    @Override
    public void onChange(Runnable listener) {
        catalog.onChange(listener);
    }

    @Override
    public void catchUp() throws IOException {
        catalog.awaitEnforced(groups.get(ClusterMap.CATALOG_GROUP).onLeader(new Request.CatalogVersion()));
    }

    @Override
    public boolean hasQuorum() {
        return groups.get(ClusterMap.CATALOG_GROUP).role() != Replication.Role.NO_QUORUM;
    }

    @Override
    public boolean isCurrent() {
        return groups.get(ClusterMap.CATALOG_GROUP).leader() != null
                && gossip.reports().values().stream().allMatch(report -> report.catalog() <= catalog.version());
    }

    @Override
    public boolean replace(CatalogState before, CatalogState after) throws IOException {
        CatalogCopy.Known base = catalog.known();
        if (!base.state().equals(before)) {
            return false;
        }
        List<Records.Edit> edits = encode(before, after);
        return edits.isEmpty() || propose(base.version().number(), edits);
    }

    /**
     * Encodes a change as record edits. Encoding stops at the size limit, so that a huge change is refused before it
     * has filled the heap.
     */
    private static List<Records.Edit> encode(CatalogState before, CatalogState after) throws IOException {
        List<Records.Edit> edits = new ArrayList<>();
        long chars = 0;
        for (Records.Edit edit : CatalogRecords.edits(before, after)) {
            chars += Replica.JSON.writeValueAsString(edit).length();
            if (chars > MAX_CHANGE_CHARS) {
                throw CatalogException.invalid(
                        "a cluster takes at most 2 MiB of catalog in one change: make it in parts");
            }
            edits.add(edit);
        }
        return edits;
    }

    private boolean propose(long version, List<Records.Edit> edits) throws IOException {
        boolean taken = groups.get(ClusterMap.CATALOG_GROUP)
                .onLeader(new Request.ChangeCatalog(version, UUID.randomUUID().toString(), edits));
        catalog.awaitEnforced(version + 1);
        return taken;
    }

    @Override
    public boolean replaceQuiesced(CatalogState before, CatalogState after, Set<Long> volumes, Runnable check)
            throws IOException {
        CatalogCopy.Known base = catalog.known();
        if (!base.state().equals(before)) {
            return false;
        }
        long version = base.version().number();
        FeatureLevel.of(catalog, gossip).require(Feature.VOLUME_QUIESCE);
        try {
            for (long volume : volumes) {
                groups.ofVolume(volume).onLeader(new Request.Quiesce(volume, version));
            }
            check.run();
            return propose(version, encode(before, after));
        } finally {
            supersede(version);
        }
    }

    /**
     * Commits an empty change, unless the catalog is already past {@code version}. The new version resumes the
     * volumes that were quiesced at the old one.
     */
    void supersede(long version) {
        try {
            if (catalog.version() == version) {
                propose(version, List.of());
            }
        } catch (IOException e) {
            LOG.debug("Volumes stay quiesced until the catalog takes changes again: {}", e.getMessage());
        }
    }

    /**
     * Resumes the volumes that have been quiesced for too long. This is safe if the change was only slow: it then finds
     * the version raised, and starts again.
     */
    void resumeAbandonedVolumes() {
        quiescer.abandonedVersion().ifPresent(this::supersede);
    }

    @Override
    public boolean isQuiesced(long volume) {
        return quiescer.isQuiesced(volume);
    }

    /**
     * Commits a change on the catalog's leader. Returns whether the change is in the catalog, which it is not if
     * another change came first.
     */
    boolean commit(Request.ChangeCatalog change) throws IOException {
        Leadership lead = groups.get(ClusterMap.CATALOG_GROUP).requireLeadership();
        // Parse the edits before proposing them. An unreadable entry would stop every replica, and stop it again at
        // each start.
        ClusterMap map = CatalogRecords.apply(state(), change.edits()).cluster();
        lead.commitControlEntry(() -> {
            CatalogCopy.Version last = catalog.known().version();
            if (last.number() != change.version()) {
                return null;
            }
            // After a forced removal, the catalog may lack versions that a group already requires. Removing a node
            // therefore skips version numbers.
            boolean removes = map.removed().size() > state().cluster().removed().size();
            CatalogCopy.Version next = new CatalogCopy.Version(
                    last.number() + (removes ? ClusterChanges.LOST_CHANGES : 1),
                    Stream.concat(Stream.of(change.changeId()), last.recentChangeIds().stream())
                            .limit(REMEMBERED_CHANGES)
                            .toList());
            List<Records.Edit> edits = new ArrayList<>(change.edits());
            edits.add(new Records.Put(CatalogCopy.VERSION, Replica.JSON.writeValueAsString(next)));
            return new ControlEntry(List.of(), edits);
        });
        return catalog.known().version().recentChangeIds().contains(change.changeId());
    }

    @Override
    public boolean applyIntent(Header.Intent intent) throws IOException {
        int group = intent.change().group();
        return groups.get(group).onLeader(new Request.ApplyIntent(group, catalog.version(), intent));
    }

    @Override
    public void enforceSince(CatalogState earlier) throws IOException {
        CatalogCopy.Known now = catalog.known();
        // Wait for the other nodes, so that a script finds the change on whichever node it asks next.
        peers.callOthers(new Request.AwaitCatalog(now.version().number()));
        IOException stuck = null;
        for (int group : Access.groupsAffected(earlier, now.state())) {
            try {
                enforceOn(group);
            } catch (IOException e) {
                stuck = e;
            }
        }
        if (stuck != null) {
            throw stuck;
        }
    }

    @Override
    public void enforceOn(int group) throws IOException {
        groups.get(group)
                .onLeader(Request.ApplyIntent.requireCatalogVersion(
                        group, catalog.known().version().number()));
    }

    @Override
    public Map<String, Long> freeSpace() throws IOException {
        // Catch up first, because a node that has only just started has no reports from the others.
        catchUp();
        return gossip.reports().entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, report -> report.getValue().available()));
    }
}
