package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.store.StoreDamagedException;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Replication;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks after this node's replica of one group, from its founding or its first copy to its deletion. */
final class Keeper {
    /** A replica's folder gets this before it is deleted, so that half of one is never opened. */
    static final String DOOMED = ".deleted";

    private static final Logger LOG = LoggerFactory.getLogger(Keeper.class);
    private static final Duration INTERVAL = Duration.ofMillis(150);

    /** A copy whose node has not been heard of for this long is given up. */
    private static final Duration COPY_PATIENCE = Duration.ofMinutes(1);

    private final Node node;
    private final Group group;
    private final int number;
    private final Chore chore;
    private final Steering steering;
    private final Salvage salvage;
    private final Chore watchdog;
    private final Resync resync;
    private final Rebuild rebuild;
    private final Verifier verifier;
    private final Standstill standstill;
    private final Streak unwanted = new Streak();
    private final Streak stranded = new Streak();
    private final Map<String, Streak> silentCopiers = new HashMap<>();
    private volatile @Nullable Replica replica;
    private volatile @Nullable Member member;

    private volatile @Nullable String fault;

    private @Nullable LogTrimmer trimmer;

    /** Lasts until the server restarts. */
    private @Nullable IOException logFailure;

    /** Whether replaying the log has failed in a way that a copy gets round. */
    private boolean prefersCopy;

    private long retryAt = System.nanoTime();

    Keeper(Node node, Group group) {
        this.node = node;
        this.group = group;
        number = group.number();
        chore = new Chore(node.background(), INTERVAL, this::tendOrPause);
        steering = new Steering(node, group);
        salvage = new Salvage(node, group);
        watchdog = new Chore(node.background(), INTERVAL, new Watchdog(node.options(), this)::check);
        resync = new Resync(node, number);
        rebuild = new Rebuild(node, group, resync);
        verifier = new Verifier(node, group);
        standstill = new Standstill(node, group);
    }

    @Nullable
    Replica replica() {
        return replica;
    }

    /** Null while the replica is out of its group. */
    @Nullable
    Member member() {
        return member;
    }

    void tick() {
        chore.tick();
        watchdog.tick();
    }

    Salvage salvage() {
        return salvage;
    }

    Verifier verifier() {
        return verifier;
    }

    /** Whether the store's metadata is damaged, and another replica can take over while this one is rebuilt. */
    boolean awaitsRebuild() {
        return rebuild.damage(replica) != null && rebuild.hasSoundPeer();
    }

    /** Null if its store is damaged. */
    @Nullable
    Replica open() throws IOException {
        Replica opened = replica;
        if (opened != null) {
            return opened;
        }
        try {
            opened = Replica.open(
                    node.options(),
                    number,
                    number == Group.CATALOG ? node.catalog()::follow : edits -> {},
                    verifier::begin);
        } catch (StoreDamagedException e) {
            rebuild.refusedToOpen(e);
            return null;
        }
        opened.store().nameVolumesBy(node.volumes()::nameOf);
        replica = opened;
        if (!opened.record(Replica.VERIFIED).isEmpty()) {
            opened.commitLocal(new Records.Remove(Replica.VERIFIED));
            verifier.trust();
        }
        return opened;
    }

    Optional<NodeReport.Part> report() {
        Replica own = replica;
        Member joined = member;
        IOException stopped = joined == null ? null : joined.fault();
        String problem = Optional.ofNullable(rebuild.damage(own))
                .map(Rebuild::advice)
                .orElse(stopped == null ? fault : stopped.getMessage());
        NodeReport.Content content = node.has(Feature.REPLICA_DIGESTS) ? verifier.report() : null;
        if (own == null) {
            return Optional.ofNullable(problem).map(cause -> new NodeReport.Part(-1, 0, null, null, cause, content));
        }
        NodeReport.Log log = null;
        if (joined != null && stopped == null) {
            TermIndex last = joined.lastEntry();
            log = new NodeReport.Log(
                    joined.term(),
                    joined.isLeader(),
                    group.serving() != null,
                    joined.logStart(),
                    last.getTerm(),
                    last.getIndex(),
                    joined.voters().stream().flatMap(List::stream).distinct().toList());
            TermIndex lost = joined.lostEntry();
            if (problem == null && lost != null && group.role() == Replication.Role.NO_QUORUM) {
                problem = describeLoss(lost);
            }
        }
        return Optional.of(new NodeReport.Part(
                own.applied().index(), own.store().space().used(), log, resync.progress(), problem, content));
    }

    private static String describeLoss(TermIndex lost) {
        return Rebuild.advice("its log has lost the entries up to " + lost.getIndex());
    }

    private void tendOrPause() {
        if (System.nanoTime() - retryAt < 0) {
            return;
        }
        try {
            tend();
        } catch (IOException | UncheckedIOException | IllegalStateException e) {
            String cause = String.valueOf(e.getMessage());
            if (!cause.equals(fault) && !node.isStopping()) {
                LOG.error("This node's replica of group {} is out of service: {}", number, cause);
            }
            fault = cause;
            prefersCopy |= e instanceof GroupMachine.ApplyFailedException || standstill.callsForCopy();
            if (e instanceof LogFailedException failure) {
                remember(failure);
            }
            leaveQuietly();
            verifier.reset();
            retryAt = System.nanoTime() + node.options().callTimeout().toNanos();
        }
    }

    private void remember(LogFailedException failure) {
        if (failure.isDiskFull()) {
            prefersCopy = true;
        } else {
            logFailure = new IOException(failure.getMessage() + "; mend the cause and restart, or replace the node");
        }
    }

    private void tend() throws IOException {
        boolean involved =
                group.wanted().contains(node.name()) || group.holders().contains(node.name());
        if (replica == null && !involved && !Files.exists(node.options().directoryOf(number))) {
            return;
        }
        if (unwanted.holds(!involved && isReleased(), node.options().callTimeout())) {
            discard();
            return;
        }
        if (logFailure != null) {
            throw logFailure;
        }
        if (rebuild.canBegin(replica, member)) {
            closeStore();
            rebuild.erase();
        }
        Replica own = rebuild.damage(null) == null ? open() : null;
        if (own == null) {
            return;
        }
        String failure = own.store().condition().failure();
        if (failure != null) {
            throw new IOException(
                    "its store has failed (" + failure + "): mend the cause and restart, or replace the node");
        }
        Optional<String> refusal = node.gossip().refusal();
        if (refusal.isPresent()) {
            throw new RefusedException(refusal.get());
        }
        Member joined = member;
        if (joined != null) {
            follow(own, joined);
        } else if (own.isBlank() ? involved && populate(own) : restore(own)) {
            join(own);
        }
    }

    /** Gives a blank replica its start, if it can yet. */
    private boolean populate(Replica own) throws IOException {
        Replica catalog = catalogReplica();
        if (catalog == null || (!node.gossip().isAdmitted() && group.holders().size() != 1)) {
            return false;
        }
        // One that has lost its files may have acknowledged writes that few other replicas have.
        boolean wiped = catalog.hasHeld(number)
                || Files.exists(own.logFiles().root())
                || (number == Group.CATALOG && node.identity().hasJoined());
        Map<String, String> founders = founders();
        if (!wiped && founders.containsKey(node.name())) {
            own.restartWith(founders);
            verifier.trust();
            return true;
        }
        if (wiped && number != Group.CATALOG && isOnlyHolder()) {
            if (!own.hasUnreconciledLoss()) {
                throw new IOException(Rebuild.advice("it has lost its store"));
            }
            own.restartWith(Map.of(node.name(), node.options().address()));
            return true;
        }
        if (own.raftState().logEnd().equals(RaftState.NO_ENTRY)) {
            own.raftState().raiseLogEnd(own.logFiles().lastEntry());
        }
        Optional<String> source = wiped
                ? resync.sourceCovering(own.raftState().logEnd())
                : resync.servingLeader()
                        .or(() -> node.gossip().latest(number, log -> true).filter(resync::isSound));
        if (source.isPresent()) {
            copyFrom(source.get(), own, node.options().fillRate());
        }
        return source.isPresent();
    }

    /** Copies a replica that is out of its group, if it needs that. Returns whether it can join. */
    private boolean restore(Replica own) throws IOException {
        own.rewind();
        if (own.hasUnreconciledLoss() && !own.isIncomplete() && !isBestThatIsLeft(own)) {
            fault = "its loss is accepted, and it waits to hear from another replica, or for their removal";
            return false;
        }
        Optional<String> source = own.isIncomplete()
                ? resync.sourceCovering(
                        RaftState.later(own.raftState().logEnd(), own.applied().entry()))
                : resync.servingLeader().filter(leader -> prefersCopy);
        if (source.isPresent()) {
            copyFrom(source.get(), own, Long.MAX_VALUE);
        } else if (own.isIncomplete()) {
            fault = Rebuild.advice("it lacks volumes that it has to copy");
        }
        return !own.isIncomplete();
    }

    /** A replica whose loss was accepted looks whole to Ratis. It waits to hear of the others, and gives way to a whole one. */
    private boolean isBestThatIsLeft(Replica own) throws IOException {
        if (resync.sourceCovering(own.applied().entry()).isPresent()) {
            own.discardContent(own.volumeIds((id, line) -> true));
            return false;
        }
        List<String> others = own.applied().voters().keySet().stream()
                .filter(name -> !name.equals(node.name()) && !salvage.isGivenUp(name))
                .toList();
        return others.isEmpty()
                || others.stream()
                        .flatMap(name -> node.gossip().replica(name, number).stream())
                        .anyMatch(part -> part.log() != null || part.fault() != null);
    }

    /** Null while its store is damaged. */
    private @Nullable Replica catalogReplica() {
        return node.group(Group.CATALOG).keeper().replica();
    }

    private void setHeld(boolean held) throws IOException {
        Replica catalog = catalogReplica();
        if (catalog != null) {
            catalog.setHeld(number, held);
        }
    }

    private boolean isOnlyHolder() {
        return group.holders().equals(List.of(node.name()));
    }

    private Map<String, String> founders() {
        if (number == Group.CATALOG) {
            return node.options().peers();
        }
        Map<String, String> addresses = new HashMap<>(node.addresses());
        return node.map()
                .group(number)
                .filter(plan -> plan.settledAt() == ClusterMap.Group.FOUNDING
                        && addresses.keySet().containsAll(plan.holders()))
                .map(plan -> plan.holders().stream().collect(Collectors.toMap(name -> name, addresses::get)))
                .orElse(Map.of());
    }

    private void join(Replica own) throws IOException {
        setHeld(true);
        if (number == Group.CATALOG) {
            node.identity().save(own);
        }
        own.rewind();
        Position durable = own.durable();
        if (durable.voters().size() == 1 && isOnlyHolder()) {
            // Asked before anything is cut off, so that a missing file can still be put back.
            Optional<TermIndex> lost =
                    own.logFiles().findLostEntry(durable, own.raftState().logEnd());
            if (lost.isPresent()) {
                throw new IOException(describeLoss(lost.get()));
            }
        }
        TermIndex last = own.logFiles().recover(durable, own.raftState(), node.name());
        if (durable.joint() && last.equals(RaftState.NO_ENTRY)) {
            // Only the log had both sets of voters.
            own.discardContent(Set.of());
            return;
        }
        Member joined = node.raft().join(number, own);
        trimmer = new LogTrimmer(node, number, own, joined);
        member = joined;
        joined.limitElections();
        if (fault != null) {
            LOG.info("This node's replica of group {} is back in service", number);
        }
        fault = null;
        prefersCopy = false;
    }

    private void follow(Replica own, Member joined) throws IOException {
        IOException stopped = joined.fault();
        if (stopped != null) {
            throw stopped;
        }
        joined.limitElections();
        // The catalog's replica may have been rebuilt since this one joined.
        setHeld(true);
        requireNonNull(trimmer).run();
        releaseAbandonedCopies(own);
        Optional<Verifier.Divergence> divergence = verifier.judge(own);
        if (divergence.isPresent()) {
            leave();
            verifier.reset();
            own.discardContent(own.volumeIds(divergence.get()::affects));
            return;
        }
        long applied = own.applied().index();
        Optional<String> source = node.gossip()
                .latest(number, NodeReport.Log::leader)
                .map(leader -> Optional.of(leader).filter(name -> hasPurged(name, applied)))
                .orElseGet(() -> withOtherVoters(joined));
        if (stranded.lasts(
                source.isPresent() && !joined.isLeader() ? applied : null,
                node.options().electionTimeout())) {
            leave();
            copyFrom(source.orElseThrow(), own, Long.MAX_VALUE);
            join(own);
        } else if (joined.isReadyLeader()) {
            lead(own, joined);
        } else if (salvage.fallsTo(own, joined)) {
            goOnAlone(own, joined);
        }
        if (member == joined) {
            standstill.check(own, joined);
        }
    }

    private void lead(Replica own, Member joined) throws IOException {
        if (standstill.pushFollowers(own) || awaitsRebuild()) {
            steering.heirs(own).findFirst().ifPresent(group::handOver);
        }
        if (node.has(Feature.REPLICA_DIGESTS)) {
            verifier.lead(own);
        }
        steering.run(own, joined);
    }

    /** A replica that is further on, among voters that this one has missed. Ratis would give those no vote. */
    private Optional<String> withOtherVoters(Member joined) {
        List<String> known = joined.voters().stream().flatMap(List::stream).toList();
        long last = joined.lastEntry().getIndex();
        return node.gossip().logs(number).entrySet().stream()
                .filter(other -> !known.containsAll(other.getValue().voters()))
                .map(Map.Entry::getKey)
                .filter(name -> node.gossip()
                        .replica(name, number)
                        .filter(part -> part.applied() > last)
                        .isPresent())
                .findAny();
    }

    /** Ratis needs the entry before the first that it sends, too. */
    private boolean hasPurged(String leader, long applied) {
        return node.gossip()
                .replica(leader, number)
                .filter(part -> part.applied() > applied
                        && part.log() != null
                        && part.log().start() > Math.max(0, applied))
                .isPresent();
    }

    private void copyFrom(String source, Replica own, long rate) throws IOException {
        verifier.reset();
        resync.copyFrom(source, own, rate);
    }

    private void releaseAbandonedCopies(Replica own) throws IOException {
        Set<String> holders = own.pins().holders().stream()
                .filter(holder -> !holder.startsWith(Verifier.HOLDER))
                .collect(Collectors.toSet());
        silentCopiers.keySet().retainAll(holders);
        for (String holder : holders) {
            boolean silent = node.gossip()
                    .replica(holder, number)
                    .map(NodeReport.Part::copy)
                    .isEmpty();
            if (silentCopiers.computeIfAbsent(holder, unused -> new Streak()).holds(silent, COPY_PATIENCE)) {
                own.thaw(holder);
            }
        }
    }

    /** Any entry in the log may have been acknowledged, so all of them count. */
    private void goOnAlone(Replica own, Member joined) throws IOException {
        List<LogEntryProto> tail = joined.entriesAfter(own.applied().index());
        leave();
        for (LogEntryProto entry : tail) {
            if (entry.getIndex() > own.applied().index()) {
                own.apply(entry);
            }
        }
        own.raftState().forgetLogEnd();
        own.restartWith(Map.of(node.name(), node.options().address()));
        salvage.abandon(List.of());
        LOG.warn("Group {} has lost its quorum for good, and goes on from this node's replica", number);
        join(own);
    }

    /** Whether the group is gone, or its leader has no use for this node. */
    private boolean isReleased() {
        return number != Group.CATALOG
                && number < node.map().nextGroup()
                && (node.map().group(number).isEmpty()
                        || node.gossip()
                                .latest(
                                        number,
                                        log -> log.serving() && !log.voters().contains(node.name()))
                                .isPresent());
    }

    private void discard() throws IOException {
        closeStore();
        rebuild.forget();
        fault = null;
        Path directory = node.options().directoryOf(number);
        Path doomed = directory.resolveSibling(number + DOOMED);
        FileUtils.deleteFully(doomed);
        Files.move(directory, doomed);
        setHeld(false);
        FileUtils.deleteFully(doomed);
        LOG.info("Deleted this node's replica of group {}, which it no longer holds", number);
    }

    private void leave() throws IOException {
        Member joined = member;
        member = null;
        group.stopLeading();
        if (joined != null) {
            joined.leave();
            joined.logFailure().ifPresent(this::remember);
        }
    }

    private void leaveQuietly() {
        try {
            leave();
        } catch (IOException e) {
            LOG.warn("Cannot close the log of group {}: {}", number, e.getMessage());
        }
    }

    /** Once the ticks have stopped. It passes the lead on, which spares the hosts an election. */
    void resign() {
        chore.finish();
        watchdog.finish();
        Member joined = member;
        Replica own = replica;
        if (joined != null && own != null && joined.isLeader()) {
            steering.heirs(own).findFirst().ifPresent(group::handOver);
        }
    }

    void close() throws IOException {
        Member joined = member;
        boolean inGoodOrder =
                fault == null && rebuild.damage(replica) == null && (joined == null || joined.fault() == null);
        boolean verified = verifier.isVerified();
        leaveQuietly();
        try (Closeable store = this::closeStore) {
            Replica own = replica;
            if (own != null && inGoodOrder && logFailure == null) {
                own.checkpoint();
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
        Replica own = replica;
        replica = null;
        if (own != null) {
            own.close();
        }
    }
}
