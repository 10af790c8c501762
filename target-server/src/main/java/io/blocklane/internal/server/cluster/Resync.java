package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.volume.PoolSpace;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses where this node's replica is copied from, runs the {@link Copy}, and makes room for one that does not fit.
 * For the keeper's thread.
 */
final class Resync {
    private static final Logger LOG = LoggerFactory.getLogger(Resync.class);

    /** What is known of the source. Once the catalog has changed or its data has shrunk, a copy may be smaller. */
    private record Source(long catalogVersion, long bytes) {}

    private final Node node;
    private final int group;
    private final Streak crowded = new Streak();
    private volatile @Nullable Copy copy;
    private Copy.@Nullable NoRoomException shortage;
    private Source lastSeen = new Source(0, 0);

    Resync(Node node, int group) {
        this.node = node;
        this.group = group;
    }

    NodeReport.@Nullable Progress progress() {
        Copy running = copy;
        return running == null ? null : running.progress();
    }

    /** Another node that serves the group. It has every write that was acknowledged, and so has a quorum. */
    Optional<String> servingLeader() {
        return node.gossip().latest(group, NodeReport.Log::serving).filter(this::isSound);
    }

    /**
     * A replica that has everything that this one may have acknowledged.
     *
     * @param logEnd the last entry that this one had, or {@link RaftState#NO_ENTRY} if that is lost too
     */
    Optional<String> sourceCovering(TermIndex logEnd) {
        return servingLeader()
                .or(() -> node.gossip().logs(group).entrySet().stream()
                        .filter(other -> !logEnd.equals(RaftState.NO_ENTRY)
                                && !other.getKey().equals(node.name())
                                && isSound(other.getKey())
                                && other.getValue().lastEntry().compareTo(logEnd) >= 0)
                        .map(Map.Entry::getKey)
                        .findAny());
    }

    boolean isSound(String name) {
        return node.gossip()
                .replica(name, group)
                .filter(part -> part.log() != null && part.fault() == null)
                .isPresent();
    }

    /**
     * The replica is out of its group meanwhile. Ratis's own way, a notification, has the leader poll without a pause for
     * as long as the copy takes, and never ends if the next leader has a longer log.
     */
    void copyFrom(String source, Replica own, long rate) throws IOException {
        requireHopeOfRoom(source, own);
        // The copy replaces the log.
        own.raftState()
                .raiseLogEnd(RaftState.later(
                        own.logFiles().lastEntry(), own.applied().entry()));
        Copy running = new Copy(node, group, own, source, rate);
        copy = running;
        try {
            running.run();
            shortage = null;
            crowded.holds(false, Duration.ZERO);
        } catch (Copy.NoRoomException e) {
            shortage = e;
            // The log has their deletion, behind writes that the replica has no room for.
            if (!e.deleted().isEmpty() && servingLeader().isPresent()) {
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
                node.catalog().version(),
                node.gossip().replica(source, group).map(NodeReport.Part::bytes).orElse(before.bytes()));
        Copy.NoRoomException last = shortage;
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
        if (crowded.holds(
                fitsAlone
                        && own.hasVolumes()
                        && space.reclaiming() == 0
                        && servingLeader().isPresent(),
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
