package io.blocklane.client.internal.multipath;

import io.blocklane.client.internal.session.VolumeDescription;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import org.jspecify.annotations.Nullable;

/** The paths that died with writes in flight, which may yet land. While there are any, no queue starts a command. */
final class Fences {
    /** Compared by identity. */
    static final class Fence {
        private final int node;
        private final long since = System.nanoTime();

        private Fence(int node) {
            this.node = node;
        }
    }

    private final Set<Fence> owed = new CopyOnWriteArraySet<>();

    Fence owe(Rail rail) {
        Fence fence = new Fence(rail.node);
        owed.add(fence);
        return fence;
    }

    boolean isOwed(@Nullable Fence fence) {
        return fence != null && owed.contains(fence);
    }

    boolean areAnyOwed() {
        return !owed.isEmpty();
    }

    void settle(@Nullable Fence fence) {
        owed.remove(fence);
    }

    /** A node of a cluster has proved to lead after that time. Any other drops what was sent to it before, should it lead. */
    void leaderSeen(int node, long after) {
        owed.removeIf(
                fence -> fence.node != VolumeDescription.NO_NODE && fence.node != node && after - fence.since > 0);
    }
}
