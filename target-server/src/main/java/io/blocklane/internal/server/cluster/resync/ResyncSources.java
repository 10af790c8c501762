package io.blocklane.internal.server.cluster.resync;

import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.raft.RaftState;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.ratis.server.protocol.TermIndex;

/** Chooses, from the nodes' reports, the replica that this node's replica of a group can resync from. */
public record ResyncSources(NodeContext node, int group, Gossip gossip) {
    /**
     * Any sound replica, by preference the leader's. That is enough for a replica that has never acknowledged a write.
     */
    public Optional<String> anySource() {
        return servingLeader().or(() -> gossip.latest(group, log -> true).filter(this::isSound));
    }

    /** The source for a replica in the group that the log cannot bring up to date. Empty if the log can. */
    public Optional<String> sourceBeyondLog(long applied, RaftMember joined) {
        Optional<String> leader = gossip.latest(group, NodeReport.Log::leader);
        return leader.isPresent() ? leader.filter(name -> hasPurged(name, applied)) : withOtherVoters(joined);
    }

    /**
     * Another node that serves the group as its leader. That node has a quorum, and every write that was acknowledged.
     */
    public Optional<String> servingLeader() {
        return gossip.latest(group, NodeReport.Log::serving).filter(this::isSound);
    }

    /**
     * A replica that has everything that this one may have acknowledged.
     *
     * @param logEnd the last entry that this one had, or {@link RaftState#NO_ENTRY} if that is lost too
     */
    public Optional<String> sourceCovering(TermIndex logEnd) {
        return servingLeader()
                .or(() -> gossip.logs(group).entrySet().stream()
                        .filter(other -> !logEnd.equals(RaftState.NO_ENTRY)
                                && !other.getKey().equals(node.name())
                                && isSound(other.getKey())
                                && other.getValue().lastEntry().compareTo(logEnd) >= 0)
                        .map(Map.Entry::getKey)
                        .findAny());
    }

    boolean isSound(String name) {
        return gossip.replica(name, group)
                .filter(part -> part.log() != null && part.fault() == null)
                .isPresent();
    }

    public boolean hasSoundPeer() {
        return gossip.logs(group).keySet().stream().anyMatch(name -> !name.equals(node.name()) && isSound(name));
    }
    /**
     * Finds a replica that is ahead of this one, and has voters that this one does not know. Ratis would not let this
     * replica vote for those nodes.
     */
    private Optional<String> withOtherVoters(RaftMember joined) {
        List<String> known = joined.voters().stream().flatMap(List::stream).toList();
        long last = joined.lastEntry().getIndex();
        return gossip.logs(group).entrySet().stream()
                .filter(other -> !known.containsAll(other.getValue().voters()))
                .map(Map.Entry::getKey)
                .filter(name -> gossip.replica(name, group)
                        .filter(part -> part.applied() > last)
                        .isPresent())
                .findAny();
    }

    /**
     * Whether the leader has purged entries that this replica needs. Ratis also needs the entry before the first one
     * that it sends.
     */
    private boolean hasPurged(String leader, long applied) {
        return gossip.replica(leader, group)
                .filter(part -> part.applied() > applied
                        && part.log() != null
                        && part.log().start() > Math.max(0, applied))
                .isPresent();
    }
}
