package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.LocalCatalog;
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
 * Raises the {@link Fence}s of the groups that this node leads, tells whether a volume is fenced, and detects abandoned
 * fences.
 */
final class Fences {
    private record Parsed(String stored, Fence fence) {}

    private final NodeContext node;
    private final LocalCatalog catalog;
    private final Groups groups;
    /** Caches each group's parsed fence, so that a host's command does not have to parse the record. */
    private final Map<Integer, Parsed> parsed = new ConcurrentHashMap<>();

    private final Debounce standing;

    Fences(NodeContext node, LocalCatalog catalog, Groups groups) {
        this.node = node;
        this.catalog = catalog;
        this.groups = groups;
        standing = new Debounce(node.clock());
    }

    private Fence of(Group group) {
        Replica replica = group.local().replica();
        String stored = replica == null ? "" : replica.record(Fence.KEY);
        Parsed last = parsed.get(group.number());
        if (last == null || !last.stored().equals(stored)) {
            last = new Parsed(stored, Fence.parse(stored));
            parsed.put(group.number(), last);
        }
        return last.fence();
    }

    boolean isFenced(long volume) {
        Fence fence = of(groups.ofVolume(volume));
        return fence.standsAt(catalog.enforced()) && fence.volumes().contains(volume);
    }

    /** Commits a fence for the volume to its group's log. This node must lead that group. */
    boolean raise(long volume, long catalogVersion) throws IOException {
        Group group = groups.ofVolume(volume);
        return group.leadership()
                .commitControlEntry(() -> new ControlEntry(
                        List.of(),
                        List.of(of(group).with(catalogVersion, volume).record())));
    }

    /**
     * Returns the current catalog version if fences have stood on it for so long that the node which raised them must
     * have died.
     */
    OptionalLong abandonedVersion() {
        long version = catalog.version();
        boolean stands = groups.all()
                .anyMatch(group -> group.serving() != null && of(group).standsAt(version));
        return standing.isSameFor(stands ? version : null, node.options().patience())
                ? OptionalLong.of(version)
                : OptionalLong.empty();
    }
}
