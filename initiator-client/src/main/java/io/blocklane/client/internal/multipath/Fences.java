package io.blocklane.client.internal.multipath;

import io.blocklane.client.internal.session.VolumeDescription;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import org.jspecify.annotations.Nullable;

/**
 * The write fences that a mount still owes.
 *
 * <p>When a path dies with writes in flight, those writes may still reach the volume and overwrite newer data. The path
 * therefore owes a fence: proof that its old writes can no longer land. While any fence is owed, no queue of the mount
 * assigns a command to a path, except for probes. A fence is settled in one of two ways:
 * <ul>
 *   <li>{@link PathRecovery} replaces the dead session with a new login, or resets the volume.
 *   <li>{@link Prober} finds that a different cluster node is the leader; see {@link #leaderSeen}.
 * </ul>
 *
 * <p>This class is thread-safe. All queues and recovery threads of a mount share one instance.
 */
final class Fences {
    /** One owed fence. Instances are compared by identity. */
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

    /**
     * Records that {@code node} has answered, as the leader, a probe sent at time {@code after}. This settles the older
     * fences of all other nodes: if one of them becomes the leader later, it drops the commands that were sent to it
     * before.
     */
    void leaderSeen(int node, long after) {
        owed.removeIf(
                fence -> fence.node != VolumeDescription.NO_NODE && fence.node != node && after - fence.since > 0);
    }
}
