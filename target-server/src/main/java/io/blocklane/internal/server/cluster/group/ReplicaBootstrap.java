package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.membership.NodeIdentity;
import io.blocklane.internal.server.cluster.membership.QuorumRecovery;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.RefusedException;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.raft.RaftState;
import io.blocklane.internal.server.cluster.replica.LocalReplica;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.resync.Rebuild;
import io.blocklane.internal.server.cluster.resync.ResyncSources;
import io.blocklane.internal.server.common.Debounce;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a replica that is out of its group has to do before it may join: nothing, found the group, or resync
 * from another replica. The rule is that a replica that may have acknowledged writes, and no longer has them, must get
 * them back first. Otherwise its vote could elect a leader that lacks those writes.
 */
public final class ReplicaBootstrap {
    sealed interface Plan {}

    /** @param reason what to tell the admin, or null if the wait is routine */
    record Wait(@Nullable String reason) implements Plan {}

    /**
     * @param founded whether the replica has just founded its group. It is empty then, so there is nothing to verify
     */
    record Join(boolean founded) implements Plan {}

    /**
     * The replica has to resync from {@code source} before it joins.
     *
     * @param rate the resync's rate limit, in bytes a second
     */
    record ResyncFirst(String source, long rate) implements Plan {}

    static final long UNLIMITED_RATE = Long.MAX_VALUE;

    private final NodeContext node;
    private final int group;
    private final NodeIdentity identity;
    private final LocalReplica catalogReplica;
    private final Membership membership;
    private final Gossip gossip;
    private final ResyncSources sources;
    private final QuorumRecovery quorumRecovery;
    private final Debounce heardFromSome;

    public ReplicaBootstrap(
            NodeContext node,
            int group,
            NodeIdentity identity,
            LocalReplica catalogReplica,
            Membership membership,
            Gossip gossip,
            ResyncSources sources,
            QuorumRecovery quorumRecovery) {
        this.node = node;
        this.group = group;
        this.identity = identity;
        this.catalogReplica = catalogReplica;
        this.membership = membership;
        this.gossip = gossip;
        this.sources = sources;
        this.quorumRecovery = quorumRecovery;
        heardFromSome = new Debounce(node.clock());
    }

    /** @param prefersResync whether to resync even if the replica could catch up from the log */
    Plan plan(Replica own, boolean prefersResync) throws IOException {
        if (!own.isBlank()) {
            return planRejoin(own, prefersResync);
        }
        return isInvolved() ? planFirstJoin(own) : new Wait(null);
    }

    boolean isWanted() {
        return membership.wanted(group).contains(node.name());
    }

    /** Whether this node holds the group, or should. */
    boolean isInvolved() {
        return isWanted() || membership.holders(group).contains(node.name());
    }

    private Plan planFirstJoin(Replica own) throws IOException {
        Replica catalog = catalogReplica.replica();
        if (catalog == null
                || (!gossip.isAdmitted() && membership.holders(group).size() != 1)) {
            return new Wait(null);
        }
        // A replica that has lost its files may have acknowledged writes that few other replicas have.
        boolean wiped = catalog.hasHeld(group)
                || Files.exists(own.logFiles().root())
                || (group == ClusterMap.CATALOG_GROUP && identity.hasJoined());
        Map<String, String> founders = founders();
        if (!wiped && founders.containsKey(node.name())) {
            own.restartWith(founders);
            return new Join(true);
        }
        if (wiped && group != ClusterMap.CATALOG_GROUP && isOnlyHolder()) {
            if (!own.hasUnreconciledLoss()) {
                throw new IOException(Rebuild.advice("it has lost its store"));
            }
            own.restartWith(Map.of(node.name(), node.options().address()));
            return new Join(false);
        }
        if (own.raftState().highestEntryHeld().equals(RaftState.NO_ENTRY)) {
            own.raftState().raiseLogEnd(own.logFiles().lastEntry());
        }
        Optional<String> source =
                wiped ? sources.sourceCovering(own.raftState().highestEntryHeld()) : sources.anySource();
        return source.isPresent() ? new ResyncFirst(source.get(), node.options().fillRate()) : new Wait(null);
    }

    private Plan planRejoin(Replica own, boolean prefersResync) throws IOException {
        own.rewind();
        if (own.hasUnreconciledLoss() && !own.isIncomplete() && !isBestThatIsLeft(own)) {
            return new Wait("its loss is accepted, and it waits to hear from another replica, or for their removal");
        }
        Optional<String> source = own.isIncomplete()
                ? sources.sourceCovering(RaftState.later(
                        own.raftState().highestEntryHeld(), own.applied().entry()))
                : sources.servingLeader().filter(leader -> prefersResync);
        if (source.isPresent()) {
            return new ResyncFirst(source.get(), UNLIMITED_RATE);
        }
        return own.isIncomplete() ? new Wait(Rebuild.advice("it lacks volumes that it has to copy")) : new Join(false);
    }

    /**
     * Whether a replica whose loss was accepted may rejoin. Such a replica looks intact to Ratis, so it first waits to
     * hear from the other voters. If an intact replica covers its position, it discards its content in order to resync
     * from that replica.
     */
    private boolean isBestThatIsLeft(Replica own) throws IOException {
        List<String> others = own.applied().voters().keySet().stream()
                .filter(name -> !name.equals(node.name()) && !quorumRecovery.isGivenUp(name))
                .toList();
        long heard = others.stream()
                .flatMap(name -> gossip.replica(name, group).stream())
                .filter(part -> part.log() != null || part.fault() != null)
                .count();
        // Look for a source only after counting, so that the report of every counted voter is considered.
        if (sources.sourceCovering(own.applied().entry()).isPresent()) {
            own.discardContent(own.volumeIds((id, ancestry) -> true));
            heardFromSome.reset();
            return false;
        }
        // A voter that is silent may be intact and about to start. The wait is bounded, since it may also be dead.
        if (heard < others.size()
                && !heardFromSome.isTrueFor(heard > 0, node.options().patience())) {
            return false;
        }
        heardFromSome.reset();
        return true;
    }

    private Map<String, String> founders() {
        if (group == ClusterMap.CATALOG_GROUP) {
            return node.options().peers();
        }
        Map<String, String> addresses = new HashMap<>(membership.addresses());
        return membership
                .map()
                .group(group)
                .filter(plan -> plan.settledAt() == ClusterMap.Group.FOUNDING
                        && addresses.keySet().containsAll(plan.holders()))
                .map(plan -> plan.holders().stream().collect(Collectors.toMap(name -> name, addresses::get)))
                .orElse(Map.of());
    }

    private boolean isOnlyHolder() {
        return membership.holders(group).equals(List.of(node.name()));
    }

    /**
     * Recovers the replica's log files so that Raft can open them. Returns false if the replica turns out to need a
     * resync first.
     */
    boolean recoverLog(Replica own) throws IOException {
        recordHeld(true);
        if (group == ClusterMap.CATALOG_GROUP) {
            identity.save(own);
        }
        own.rewind();
        Position durable = own.durable();
        if (durable.voters().size() == 1 && isOnlyHolder()) {
            // This is checked before recovery cuts anything off, so that an admin can still put a missing file back.
            Optional<TermIndex> lost =
                    own.logFiles().findLostEntry(durable, own.raftState().highestEntryHeld());
            if (lost.isPresent()) {
                throw new IOException(Rebuild.adviceOnLostEntries(lost.get()));
            }
        }
        TermIndex last = own.logFiles().recover(durable, own.raftState(), node.name());
        if (durable.joint() && last.equals(RaftState.NO_ENTRY)) {
            // The voters were changing, and only the log knew both the old and the new set.
            own.discardContent(Set.of());
            return false;
        }
        return true;
    }

    /**
     * Records in the catalog's store whether this node is in the group, so that it notices if the replica's folder
     * vanishes.
     */
    void recordHeld(boolean held) throws IOException {
        Replica catalog = catalogReplica.replica();
        if (catalog != null) {
            catalog.setHeld(group, held);
        }
    }

    /**
     * Whether the replica may be deleted: its group is gone, or has a leader that no longer counts this node as a
     * voter.
     */
    boolean isReleased() {
        return !isInvolved()
                && group != ClusterMap.CATALOG_GROUP
                && group < membership.map().nextGroup()
                && (membership.map().group(group).isEmpty()
                        || gossip.latest(
                                        group,
                                        log -> log.serving() && !log.voters().contains(node.name()))
                                .isPresent());
    }

    /** Whether this is the catalog's replica on a node that is refused, and is draining or removed. */
    boolean isRefusedAfterDrain() {
        return group == ClusterMap.CATALOG_GROUP
                && gossip.refusal().isPresent()
                && !membership.map().isActive(node.name());
    }

    /** Throws if another node has refused this one, for example because it was removed from the cluster. */
    void requireAdmitted() throws RefusedException {
        Optional<String> refusal = gossip.refusal();
        if (refusal.isPresent()) {
            throw new RefusedException(refusal.get());
        }
    }
}
