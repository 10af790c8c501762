package io.blocklane.internal.server.cluster;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Raises the {@link Fence}s of the groups that this node leads, answers for them, and lifts those that were abandoned. */
final class Fences {
    private record Parsed(String stored, Fence fence) {}

    private final Node node;
    /** By group, so that a host's command parses nothing. */
    private final Map<Integer, Parsed> parsed = new ConcurrentHashMap<>();

    private final Streak standing = new Streak();

    Fences(Node node) {
        this.node = node;
    }

    private Fence of(Group group) {
        Replica replica = group.keeper().replica();
        String stored = replica == null ? "" : replica.record(Fence.KEY);
        Parsed last = parsed.get(group.number());
        if (last == null || !last.stored().equals(stored)) {
            last = new Parsed(stored, Fence.parse(stored));
            parsed.put(group.number(), last);
        }
        return last.fence();
    }

    boolean isFenced(long volume) {
        Fence fence = of(node.groupOf(volume));
        return fence.standsAt(node.catalog().enforced()) && fence.volumes().contains(volume);
    }

    /** On the volume's leader. */
    boolean raise(long volume, long catalogVersion) throws IOException {
        Group group = node.groupOf(volume);
        return group.leadership()
                .take(() -> new Step(
                        List.of(),
                        List.of(of(group).with(catalogVersion, volume).record())));
    }

    /** For the node's upkeep. A change that was only slow finds the version raised, and starts again. */
    void liftAbandoned() {
        long version = node.catalog().version();
        boolean stands = node.groups()
                .anyMatch(group -> group.serving() != null && of(group).standsAt(version));
        if (standing.lasts(stands ? version : null, node.options().patience())) {
            node.catalog().supersede(version);
        }
    }
}
