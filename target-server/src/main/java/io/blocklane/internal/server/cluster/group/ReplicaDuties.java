package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.LeaderPlacement;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.membership.MembershipController;
import io.blocklane.internal.server.cluster.membership.QuorumRecovery;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.resync.AbandonedResyncs;
import io.blocklane.internal.server.cluster.resync.ReplicaVerifier;
import io.blocklane.internal.server.cluster.resync.ResyncSources;
import io.blocklane.internal.server.common.Debounce;
import java.io.IOException;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The regular work of a replica that is in its group. It trims the log, looks for reasons to leave the group and, on
 * the leader, manages the voters and the choice of leader. It makes no transition itself: it returns a {@link Verdict}
 * to the lifecycle, whose thread calls it.
 */
public final class ReplicaDuties {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaDuties.class);

    sealed interface Verdict {}

    record Stay() implements Verdict {}

    /** The replica's content differs from the majority's. */
    record Diverged(ReplicaVerifier.Divergence divergence) implements Verdict {}

    /** The log can no longer bring the replica up to date, so the replica needs a resync from {@code source}. */
    record BeyondLog(String source) implements Verdict {}

    /** An admin has given up the group's quorum, and this is the best replica that is left. */
    record LastSurvivor() implements Verdict {}

    private final NodeContext node;
    private final Group group;
    private final Membership membership;
    private final LogTrimmer trimmer;
    private final AbandonedResyncs abandonedResyncs;
    private final ReplicaVerifier verifier;
    private final ResyncSources sources;
    private final QuorumRecovery quorumRecovery;
    private final StallDetector stalls;
    private final MembershipController voters;
    private final LeaderPlacement placement;
    private final Debounce beyondLog;

    public ReplicaDuties(
            NodeContext node,
            Group group,
            Membership membership,
            LogTrimmer trimmer,
            AbandonedResyncs abandonedResyncs,
            ReplicaVerifier verifier,
            ResyncSources sources,
            QuorumRecovery quorumRecovery,
            StallDetector stalls,
            MembershipController voters,
            LeaderPlacement placement) {
        this.node = node;
        this.group = group;
        this.membership = membership;
        this.trimmer = trimmer;
        this.abandonedResyncs = abandonedResyncs;
        this.verifier = verifier;
        this.sources = sources;
        this.quorumRecovery = quorumRecovery;
        this.stalls = stalls;
        this.voters = voters;
        this.placement = placement;
        beyondLog = new Debounce(node.clock());
    }

    void onJoined(Replica own) {
        trimmer.restart(own);
    }

    /** Runs the duties once. Throws if the replica has stalled, and has to restart. */
    Verdict run(Replica own, RaftMember member) throws IOException {
        member.limitElections();
        trimmer.run(own, member);
        abandonedResyncs.release(own);
        Optional<ReplicaVerifier.Divergence> divergence = verifier.judge(own);
        if (divergence.isPresent()) {
            return new Diverged(divergence.get());
        }
        long applied = own.applied().index();
        Optional<String> source = sources.sourceBeyondLog(applied, member);
        if (beyondLog.isUnchangedFor(
                source.isPresent() && !member.isLeader() ? applied : null,
                node.options().electionTimeout())) {
            return new BeyondLog(source.orElseThrow());
        }
        if (member.isReadyLeader()) {
            lead(own, member);
        } else if (quorumRecovery.shouldRestartAlone(own, member)) {
            return new LastSurvivor();
        }
        stalls.check(own, member);
        return new Stay();
    }

    private void lead(Replica own, RaftMember member) throws IOException {
        boolean damaged = group.local().state().damage() != null && sources.hasSoundPeer();
        if (stalls.pushFollowers(own) || damaged) {
            handOver(own);
        }
        Leadership lead = group.servingLeadership();
        if (lead != null && membership.has(Feature.REPLICA_DIGESTS) && verifier.isRoundDue(own)) {
            var unused = lead.proposeDigest();
        }
        placement.observe(own.applied());
        if (voters.adjustVoters(own.applied(), member, lead != null)) {
            // Ratis accepts a new voter only once that voter has appended an entry, and the group may be idle.
            group.sendEntrySoon();
            return;
        }
        placement.betterLeader(own).ifPresent(successor -> {
            LOG.info("This node passes the lead of group {} to {}", group.number(), successor);
            group.handOver(successor);
        });
    }

    /**
     * Transfers the leadership to the best follower, if any is fit to lead. A transfer spares the hosts an election.
     */
    void handOver(Replica own) {
        placement.successors(own).findFirst().ifPresent(group::handOver);
    }

    /** See {@link StallDetector#needsResync}. */
    boolean needsResync() {
        return stalls.needsResync();
    }
}
