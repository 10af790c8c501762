package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.QuorumRecovery;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.ApplyFailedException;
import io.blocklane.internal.server.cluster.raft.LogFailedException;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.raft.RaftService;
import io.blocklane.internal.server.cluster.replica.LocalReplica;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ReplicaState.Closed;
import io.blocklane.internal.server.cluster.replica.ReplicaState.Damaged;
import io.blocklane.internal.server.cluster.replica.ReplicaState.Faulted;
import io.blocklane.internal.server.cluster.replica.ReplicaState.Joined;
import io.blocklane.internal.server.cluster.replica.ReplicaState.Offline;
import io.blocklane.internal.server.cluster.replica.ReplicaState.Resyncing;
import io.blocklane.internal.server.cluster.resync.Rebuild;
import io.blocklane.internal.server.cluster.resync.ReplicaVerifier;
import io.blocklane.internal.server.cluster.resync.ResyncRunner;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.volume.Records;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves this node's replica of one group through its {@link ReplicaState}s, from its founding or first resync to its
 * deletion.
 *
 * <p>The node calls {@link #step} several times a second, never from two threads at once. A call may block, during a
 * resync even for hours. Any failure takes the replica out of its group, and the lifecycle tries again after a pause.
 */
public final class ReplicaLifecycle {
    /** A replica's folder gets this suffix before it is deleted, so that a half-deleted one is never opened. */
    public static final String DELETED_SUFFIX = ".deleted";

    private static final Logger LOG = LoggerFactory.getLogger(ReplicaLifecycle.class);

    private final NodeContext node;
    private final Group group;
    private final CatalogCopy catalog;
    private final RaftService raft;
    private final ReplicaBootstrap bootstrap;
    private final ReplicaDuties duties;
    private final ResyncRunner resyncs;
    private final Rebuild rebuild;
    private final ReplicaVerifier verifier;
    private final QuorumRecovery quorumRecovery;
    private final LocalReplica local;
    private final Debounce released;
    private final Debounce leaving;

    /** Why the replica is out of service. Admins see it through all retries, until the replica joins again. */
    private volatile @Nullable String problem;

    /** A failed write or sync of the log. It keeps the replica out until the server restarts. */
    private @Nullable IOException logFailure;

    /** Whether to resync before rejoining: an entry failed to apply, the log's disk was full, or the replica stalled. */
    private boolean prefersResync;

    public ReplicaLifecycle(
            NodeContext node,
            Group group,
            CatalogCopy catalog,
            RaftService raft,
            ReplicaBootstrap bootstrap,
            ReplicaDuties duties,
            ResyncRunner resyncs,
            Rebuild rebuild,
            ReplicaVerifier verifier,
            QuorumRecovery quorumRecovery) {
        this.node = node;
        this.group = group;
        this.catalog = catalog;
        this.raft = raft;
        this.bootstrap = bootstrap;
        this.duties = duties;
        this.resyncs = resyncs;
        this.rebuild = rebuild;
        this.verifier = verifier;
        this.quorumRecovery = quorumRecovery;
        released = new Debounce(node.clock());
        leaving = new Debounce(node.clock());
        local = group.local();
    }

    public @Nullable String problem() {
        return problem;
    }

    public void step() {
        if (local.state() instanceof Faulted faulted) {
            if (!node.clock().hasReached(faulted.retryAt())) {
                return;
            }
            local.enter(faulted.resume());
        }
        try {
            advance();
        } catch (IOException | UncheckedIOException | IllegalStateException e) {
            fault(e);
        }
    }

    private void advance() throws IOException {
        if (local.replica() == null && !bootstrap.isInvolved() && !Files.exists(directory())) {
            return;
        }
        if (released.isTrueFor(bootstrap.isReleased(), node.options().callTimeout())) {
            delete();
            return;
        }
        if (logFailure != null) {
            throw logFailure;
        }
        if (rebuild.canBegin(local.state())) {
            closeStore();
            rebuild.erase();
            local.enter(new Closed());
        }
        open();
        if (local.state() instanceof Joined joined) {
            requireUsable(joined.replica());
            stepWhileJoined(joined.replica(), joined.member());
        } else if (local.state() instanceof Offline offline) {
            requireUsable(offline.replica());
            tryToJoin(offline.replica());
        }
    }

    private Path directory() {
        return node.options().directoryOf(group.number());
    }

    /**
     * Opens the store, which moves the replica from {@link Closed} to {@link Offline} or {@link Damaged}. In any other
     * state this does nothing.
     */
    public void open() throws IOException {
        if (!(local.state() instanceof Closed)) {
            return;
        }
        node.options().drives().prepare(group.number());
        Replica opened;
        try {
            opened = Replica.open(
                    node.options(),
                    node.clock(),
                    group.number(),
                    group.number() == ClusterMap.CATALOG_GROUP ? catalog::follow : edits -> {},
                    verifier::begin);
        } catch (StoreDamagedException e) {
            LOG.error("This node's replica of group {} is damaged: {}", group.number(), e.loss());
            local.enter(new Damaged(e.loss()));
            return;
        }
        opened.store().nameVolumesBy(catalog::nameOf);
        local.enter(new Offline(opened));
        if (!opened.record(Replica.VERIFIED).isEmpty()) {
            opened.commitLocal(new Records.Remove(Replica.VERIFIED));
            verifier.trust();
        }
    }

    private void requireUsable(Replica own) throws IOException {
        String failure = own.store().condition().failure();
        if (failure != null) {
            throw new IOException(
                    "its store has failed (" + failure + "): fix the cause and restart, or replace the node");
        }
        // The catalog may need the vote of a node that was just removed, in order to drop it from its voters.
        boolean isLeaving = local.joined() != null && bootstrap.isRefusedAfterDrain();
        if (leaving.isTrueFor(isLeaving, node.options().patience()) || !isLeaving) {
            bootstrap.requireAdmitted();
        }
    }

    private void tryToJoin(Replica own) throws IOException {
        ReplicaBootstrap.Plan plan = bootstrap.plan(own, prefersResync);
        if (plan instanceof ReplicaBootstrap.ResyncFirst copy) {
            resyncFrom(copy.source(), own, copy.rate());
            join(own);
        } else if (plan instanceof ReplicaBootstrap.Join join) {
            if (join.founded()) {
                verifier.trust();
            }
            join(own);
        } else if (plan instanceof ReplicaBootstrap.Wait wait && wait.reason() != null) {
            problem = wait.reason();
        }
    }

    /** Runs a resync, which moves the replica from {@link Offline} to {@link Resyncing} and back. */
    private void resyncFrom(String source, Replica own, long rate) throws IOException {
        verifier.reset();
        local.enter(new Resyncing(own));
        try {
            resyncs.resyncFrom(source, own, rate);
        } finally {
            local.enter(new Offline(own));
        }
    }

    /** Recovers the log and joins the Raft group, which moves the replica from {@link Offline} to {@link Joined}. */
    private void join(Replica own) throws IOException {
        if (!bootstrap.recoverLog(own)) {
            return;
        }
        RaftMember member = raft.join(group.number(), own);
        duties.onJoined(own);
        local.enter(new Joined(own, member));
        // Hosts are paused during an election, so a new leader starts at once, and not at the node's next tick.
        member.whenReadyToLead(() -> node.background().execute(group::refresh));
        member.limitElections();
        if (problem != null) {
            LOG.info("This node's replica of group {} is back in service", group.number());
        }
        problem = null;
        prefersResync = false;
    }

    private void stepWhileJoined(Replica own, RaftMember member) throws IOException {
        IOException stopped = member.fault();
        if (stopped != null) {
            throw stopped;
        }
        // The catalog's store, which keeps this record, may have been rebuilt since this replica joined.
        bootstrap.recordHeld(true);
        ReplicaDuties.Verdict verdict = duties.run(own, member);
        if (verdict instanceof ReplicaDuties.Diverged diverged) {
            leave();
            verifier.reset();
            own.discardContent(own.volumeIds(diverged.divergence()::affects));
        } else if (verdict instanceof ReplicaDuties.BeyondLog beyondLog) {
            leave();
            resyncFrom(beyondLog.source(), own, ReplicaBootstrap.UNLIMITED_RATE);
            join(own);
        } else if (verdict instanceof ReplicaDuties.LastSurvivor) {
            goOnAlone(own, member);
        }
    }

    /**
     * Restarts the group with this replica as its only voter, after the quorum is lost for good. The lost nodes may
     * have acknowledged any entry in the log, so all entries are applied first.
     */
    private void goOnAlone(Replica own, RaftMember member) throws IOException {
        List<LogEntryProto> tail = member.entriesAfter(own.applied().index());
        leave();
        for (LogEntryProto entry : tail) {
            if (entry.getIndex() > own.applied().index()) {
                own.apply(entry);
            }
        }
        own.raftState().forgetLogEnd();
        own.restartWith(Map.of(node.name(), node.options().address()));
        quorumRecovery.abandon(List.of());
        LOG.warn("Group {} has lost its quorum for good, and goes on from this node's replica", group.number());
        join(own);
    }

    /**
     * Leaves the Raft group, which moves the replica from {@link Joined} to {@link Offline}. In any other state this
     * only makes sure that this node does not lead.
     */
    private void leave() throws IOException {
        Joined joined = local.joined();
        if (joined != null) {
            local.enter(new Offline(joined.replica()));
        }
        group.stopLeading();
        if (joined != null) {
            joined.member().leave();
            joined.member().logFailure().ifPresent(this::remember);
        }
    }

    private void leaveQuietly() {
        try {
            leave();
        } catch (IOException e) {
            LOG.warn("Cannot close the log of group {}: {}", group.number(), e.getMessage());
        }
    }

    /**
     * Takes the replica out of service: it leaves its Raft group, if it has joined, and then becomes {@link Faulted}.
     */
    private void fault(Exception failure) {
        String cause = String.valueOf(failure.getMessage());
        // Ratis closes a replica that its group has dropped, which is no fault.
        if (!cause.equals(problem) && !node.isStopping() && (bootstrap.isWanted() || local.joined() == null)) {
            LOG.error("This node's replica of group {} is out of service: {}", group.number(), cause);
        }
        problem = cause;
        prefersResync |= failure instanceof ApplyFailedException || duties.needsResync();
        if (failure instanceof LogFailedException logFailed) {
            remember(logFailed);
        }
        leaveQuietly();
        verifier.reset();
        local.enter(new Faulted(local.state(), node.clock().after(node.options().callTimeout())));
    }

    private void remember(LogFailedException failure) {
        if (failure.isDiskFull()) {
            prefersResync = true;
        } else {
            logFailure = new IOException(failure.getMessage() + "; fix the cause and restart, or replace the node");
        }
    }

    /** Deletes the replica's folder, which moves the replica from any state to {@link Closed}. */
    private void delete() throws IOException {
        closeStore();
        local.enter(new Closed());
        rebuild.forget();
        problem = null;
        Path doomed = directory().resolveSibling(group.number() + DELETED_SUFFIX);
        FileUtils.deleteFully(doomed);
        if (Files.exists(directory())) {
            Files.move(directory(), doomed);
        }
        bootstrap.recordHeld(false);
        FileUtils.deleteFully(doomed);
        node.options().drives().release(group.number());
        LOG.info("Deleted this node's replica of group {}, which it no longer holds", group.number());
    }

    /**
     * Transfers the leadership, if this node leads. This is the first part of a shutdown, after the last {@link #step}.
     */
    public void resign() {
        Joined joined = local.joined();
        if (joined != null && joined.member().isLeader()) {
            duties.handOver(joined.replica());
        }
    }

    /**
     * Leaves the group and closes the store. A healthy, verified replica records its clean shutdown, so that the next
     * start need not verify it again.
     */
    public void close() throws IOException {
        Joined joined = local.joined();
        boolean inGoodOrder = problem == null
                && local.state().damage() == null
                && (joined == null || joined.member().fault() == null);
        boolean verified = verifier.isVerified();
        leaveQuietly();
        try (Closeable store = this::closeStore) {
            Replica own = local.replica();
            if (own != null && inGoodOrder && logFailure == null) {
                own.savePosition();
                own.raftState().raiseLogEnd(own.logFiles().lastEntry());
                if (verified) {
                    own.commitLocal(new Records.Put(Replica.VERIFIED, "true"));
                }
            }
        }
    }

    private void closeStore() throws IOException {
        leaveQuietly();
        verifier.reset();
        Replica own = local.replica();
        if (own != null) {
            local.enter(new Closed());
            own.close();
        }
    }
}
