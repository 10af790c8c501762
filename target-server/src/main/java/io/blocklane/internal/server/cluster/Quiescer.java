package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.replica.ControlEntry;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.common.Debounce;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Quiesces volumes in the groups that this node leads, tells whether a volume is quiesced, and detects volumes that
 * were left quiesced. See {@link QuiescedVolumes}.
 */
final class Quiescer {
    private record Parsed(String stored, QuiescedVolumes quiesced) {}

    private final NodeContext node;
    private final CatalogCopy catalog;
    private final Groups groups;
    /** Caches each group's record, so that a host's command does not have to parse it. */
    private final Map<Integer, Parsed> parsed = new ConcurrentHashMap<>();

    private final Debounce standing;

    Quiescer(NodeContext node, CatalogCopy catalog, Groups groups) {
        this.node = node;
        this.catalog = catalog;
        this.groups = groups;
        standing = new Debounce(node.clock());
    }

    private QuiescedVolumes of(Group group) {
        Replica replica = group.local().replica();
        String stored = replica == null ? "" : replica.record(QuiescedVolumes.KEY);
        Parsed last = parsed.get(group.number());
        if (last == null || !last.stored().equals(stored)) {
            last = new Parsed(stored, QuiescedVolumes.parse(stored));
            parsed.put(group.number(), last);
        }
        return last.quiesced();
    }

    boolean isQuiesced(long volume) {
        QuiescedVolumes quiesced = of(groups.ofVolume(volume));
        return quiesced.standsAt(catalog.enforced()) && quiesced.volumes().contains(volume);
    }

    /** Quiesces the volume through its group's log. This node must lead that group. */
    boolean quiesce(long volume, long catalogVersion) throws IOException {
        Group group = groups.ofVolume(volume);
        return group.requireLeadership()
                .commitControlEntry(() -> new ControlEntry(
                        List.of(),
                        List.of(of(group).with(catalogVersion, volume).record())));
    }

    /**
     * Returns the current catalog version if volumes have been quiesced at it for so long that the node which
     * asked for that must have died.
     */
    OptionalLong abandonedVersion() {
        long version = catalog.version();
        boolean stands = groups.all()
                .anyMatch(
                        group -> group.servingLeadership() != null && of(group).standsAt(version));
        return standing.isUnchangedFor(stands ? version : null, node.options().patience())
                ? OptionalLong.of(version)
                : OptionalLong.empty();
    }
}
