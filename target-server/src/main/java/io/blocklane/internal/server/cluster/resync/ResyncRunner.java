package io.blocklane.internal.server.cluster.resync;

import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftState;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.volume.PoolSpace;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the {@link Resync}s of one replica, and makes room for one that does not fit on the disk. The thread of the
 * replica's lifecycle calls it.
 */
public final class ResyncRunner {
    private static final Logger LOG = LoggerFactory.getLogger(ResyncRunner.class);

    /**
     * The source's state when last seen. Once the catalog has changed or the source's data has shrunk, a resync may
     * need less room.
     */
    private record Source(long catalogVersion, long bytes) {}

    private final NodeContext node;
    private final int group;
    private final CatalogCopy catalog;
    private final Gossip gossip;
    private final Peers peers;
    private final ResyncSources sources;
    private final RepairCounters counters;
    private final Debounce crowded;
    private volatile @Nullable Resync current;
    private Resync.@Nullable NoRoomException shortage;
    private Source lastSeen = new Source(0, 0);

    public ResyncRunner(
            NodeContext node,
            int group,
            CatalogCopy catalog,
            Gossip gossip,
            Peers peers,
            ResyncSources sources,
            RepairCounters counters) {
        this.node = node;
        this.group = group;
        this.catalog = catalog;
        this.gossip = gossip;
        this.peers = peers;
        this.sources = sources;
        this.counters = counters;
        crowded = new Debounce(node.clock());
    }

    public NodeReport.@Nullable Progress progress() {
        Resync running = current;
        return running == null ? null : running.progress();
    }

    /**
     * Resyncs the replica from {@code source}, while the replica is out of its group. Ratis's own mechanism, a snapshot
     * notification, is not used: it has the leader poll without a pause for as long as the resync takes, and never ends
     * if the next leader has a longer log.
     */
    public void resyncFrom(String source, Replica own, long rate) throws IOException {
        requireHopeOfRoom(source, own);
        // The resync drops the log, so first record how far the log reached.
        own.raftState()
                .raiseLogEnd(RaftState.later(
                        own.logFiles().lastEntry(), own.applied().entry()));
        Resync running = new Resync(
                node,
                group,
                peers,
                own,
                source,
                rate,
                gossip.replica(source, group)
                        .map(NodeReport.ReplicaReport::applied)
                        .orElse(-1L));
        current = running;
        try {
            counters.copiedBytes().add(running.run());
            shortage = null;
            crowded.reset();
        } catch (Resync.NoRoomException e) {
            shortage = e;
            // Free the volumes that the group has deleted. Their deletion is in the log, but behind writes that the
            // replica has no room for.
            if (!e.deleted().isEmpty() && sources.servingLeader().isPresent()) {
                own.discardContent(e.deleted());
            }
            throw e;
        } finally {
            current = null;
        }
    }

    /**
     * Rethrows the last lack of room, unless something has changed that could make the resync fit. If a current replica
     * fits only in place of the outdated one, this discards the outdated content after a while.
     */
    private void requireHopeOfRoom(String source, Replica own) throws IOException {
        Source before = lastSeen;
        lastSeen = new Source(
                catalog.version(),
                gossip.replica(source, group)
                        .map(NodeReport.ReplicaReport::bytes)
                        .orElse(before.bytes()));
        Resync.NoRoomException last = shortage;
        PoolSpace space = own.store().space();
        if (last == null
                || space.available() >= last.needed()
                || lastSeen.bytes() < before.bytes()
                || lastSeen.catalogVersion() != before.catalogVersion()) {
            return;
        }
        // A disk that shows no room at all may lack both the reserve and the ballast.
        boolean fitsAlone =
                lastSeen.bytes() + 2 * node.options().store().reserveBytes() < space.available() + space.used();
        if (crowded.isTrueFor(
                fitsAlone
                        && own.hasVolumes()
                        && space.reclaiming() == 0
                        && sources.servingLeader().isPresent(),
                node.options().patience())) {
            LOG.warn(
                    "This node deletes its outdated replica of group {}, since a current one fits only in its place",
                    group);
            own.discardContent(own.volumeIds((id, ancestry) -> true));
            shortage = null;
            return;
        }
        throw last;
    }
}
