package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.server.volume.Replication;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What a controller's host has been told about asymmetric namespace access (ANA), in a cluster.
 *
 * <p>A host may have given up on a write that it sent to this node, and written newer data through another node. That
 * old write may still be on its way, so a node ends its controllers before it serves as leader. It spares those whose
 * hosts cannot have sent a write, because they have read the ANA log and have never seen this node serve. Those are the
 * paths that hosts fail over to, and they work at once. This class is thread-safe.
 */
public final class AnaState {
    /** After this many ticks under another leader, the host has long had its answers and has moved on. */
    private static final int TICKS_TO_RETIRE = 3;

    private final AtomicLong changes = new AtomicLong();
    private volatile boolean reported;
    private volatile boolean reportedServing;
    private volatile boolean mayWrite;
    private int ticksOnStandby;

    void changed() {
        changes.incrementAndGet();
    }

    public long changeCount() {
        return changes.get();
    }

    /** Notes that the host is being sent the ANA log. */
    public void report(boolean serving) {
        reported = true;
        if (serving) {
            reportedServing = true;
            mayWrite = true;
        }
    }

    void ioQueueJoined() {
        if (!reported) {
            mayWrite = true;
        }
    }

    /** Notes a command that would change blocks, which shows that its host writes whatever it has been told. */
    public void writeArrived() {
        if (!mayWrite) {
            mayWrite = true;
        }
    }

    boolean mayHaveWritesOnTheirWay() {
        return mayWrite;
    }

    /**
     * Whether the controller has served, and another node has led for a while since. Such a controller would have to
     * end if the lead came back. Ending it now lets its host reconnect while nothing waits for the path. The admin
     * queue calls this at each tick.
     */
    boolean isSuperseded(List<NamespacePath> paths) {
        boolean standby = reportedServing
                && paths.stream()
                        .map(path -> path.volume().replication())
                        .allMatch(replication -> replication != null && replication.role() == Replication.Role.STANDBY);
        ticksOnStandby = standby ? ticksOnStandby + 1 : 0;
        return ticksOnStandby >= TICKS_TO_RETIRE;
    }
}
