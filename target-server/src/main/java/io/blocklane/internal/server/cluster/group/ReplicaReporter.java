package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ReplicaState;
import io.blocklane.internal.server.cluster.resync.Rebuild;
import io.blocklane.internal.server.cluster.resync.ReplicaVerifier;
import io.blocklane.internal.server.cluster.resync.ResyncRunner;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.ratis.server.protocol.TermIndex;

/** Describes this node's replica of one group, for the report that the other nodes ask for. Any thread may call it. */
public record ReplicaReporter(
        Group group,
        Membership membership,
        ReplicaLifecycle lifecycle,
        ReplicaVerifier verifier,
        ResyncRunner resyncs) {
    /** Empty if the node has no replica of the group, and no problem with one. */
    public Optional<NodeReport.ReplicaReport> report() {
        ReplicaState state = group.local().state();
        Replica own = state.openReplica();
        RaftMember member = state instanceof ReplicaState.Joined joined ? joined.member() : null;
        IOException stopped = member == null ? null : member.fault();
        String problem = Optional.ofNullable(state.damage())
                .map(Rebuild::advice)
                .orElse(stopped == null ? lifecycle.problem() : stopped.getMessage());
        NodeReport.Verification content = membership.has(Feature.REPLICA_DIGESTS) ? verifier.report() : null;
        if (own == null) {
            return Optional.ofNullable(problem)
                    .map(cause -> new NodeReport.ReplicaReport(-1, 0, null, null, cause, content));
        }
        NodeReport.Log log = null;
        if (member != null && stopped == null) {
            log = describeLog(member);
            TermIndex lost = member.lostEntry();
            if (problem == null && lost != null && group.role() == Replication.Role.NO_QUORUM) {
                problem = Rebuild.adviceOnLostEntries(lost);
            }
        }
        return Optional.of(new NodeReport.ReplicaReport(
                own.applied().index(), own.store().usedBytes(), log, resyncs.progress(), problem, content));
    }

    private NodeReport.Log describeLog(RaftMember member) {
        TermIndex last = member.lastEntry();
        return new NodeReport.Log(
                member.term(),
                member.isLeader(),
                group.servingLeadership() != null,
                member.logStart(),
                last.getTerm(),
                last.getIndex(),
                member.voters().stream().flatMap(List::stream).distinct().toList());
    }
}
