package io.blocklane.internal.server.cluster.resync;

import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.LocalCatalog;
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

    /** What is known of the source. Once the catalog has changed or its data has shrunk, a copy may be smaller. */
    private record Source(long catalogVersion, long bytes) {}

    private final NodeContext node;
    private final int group;
    private final LocalCatalog catalog;
    private final Gossip gossip;
    private final Peers peers;
    private final ResyncSources sources;
    private final RepairCounters counters;
    private final Debounce crowded;
    private volatile @Nullable Resync copy;
    private Resync.@Nullable NoRoomException shortage;
    private Source lastSeen = new Source(0, 0);

    public ResyncRunner(
            NodeContext node,
            int group,
            LocalCatalog catalog,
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
        Resync running = copy;
        return running == null ? null : running.progress();
    }

    /**
     * The replica is out of its group meanwhile. Ratis's own way, a notification, has the leader poll without a pause for
     * as long as the copy takes, and never ends if the next leader has a longer log.
     */
    public void copyFrom(String source, Replica own, long rate) throws IOException {
        requireHopeOfRoom(source, own);
        // The copy replaces the log.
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
                gossip.replica(source, group).map(NodeReport.Part::applied).orElse(-1L));
        copy = running;
        try {
            counters.copiedBytes().add(running.run());
            shortage = null;
            crowded.reset();
        } catch (Resync.NoRoomException e) {
            shortage = e;
            // The log has their deletion, behind writes that the replica has no room for.
            if (!e.deleted().isEmpty() && sources.servingLeader().isPresent()) {
                own.discardContent(e.deleted());
            }
            throw e;
        } finally {
            copy = null;
        }
    }

    /** A copy that did not fit is not tried again until something has changed. */
    private void requireHopeOfRoom(String source, Replica own) throws IOException {
        Source before = lastSeen;
        lastSeen = new Source(
                catalog.version(),
                gossip.replica(source, group).map(NodeReport.Part::bytes).orElse(before.bytes()));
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
            own.discardContent(own.volumeIds((id, line) -> true));
            shortage = null;
            return;
        }
        throw last;
    }
}
