package io.blocklane.internal.target.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.target.catalog.ClusterMap;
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
    private static final Duration RETRY = Duration.ofSeconds(3);
    /** A copy whose node has not been heard of for this long is given up. */
    private static final Duration COPY_PATIENCE = Duration.ofMinutes(1);

    private final Node node;
    private final Group group;
    private final int number;
    private final Chore chore;
    private final Steering steering;
    private final Salvage salvage;
    private final Streak unwanted = new Streak();
    private final Streak stranded = new Streak();
    private final Map<String, Streak> silentCopiers = new HashMap<>();
    private volatile @Nullable Replica replica;
    private volatile @Nullable Member member;
    private volatile @Nullable Copy copy;
    private volatile @Nullable String fault;

    private @Nullable LogTrimmer trimmer;
    private long retryAt = System.nanoTime();

    Keeper(Node node, Group group) {
        this.node = node;
        this.group = group;
        number = group.number();
        chore = new Chore(node.background(), INTERVAL, this::tendOrPause);
        steering = new Steering(node, group);
        salvage = new Salvage(node, group);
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
    }

    Salvage salvage() {
        return salvage;
    }

    Replica open() throws IOException {
        Replica opened = replica;
        if (opened == null) {
            opened = Replica.open(
                    node.options().directoryOf(number),
                    node.options().store(),
                    number == Group.CATALOG ? node.catalog()::follow : edits -> {});
            replica = opened;
        }
        return opened;
    }

    Optional<NodeReport.Part> report() {
        Replica own = replica;
        Member joined = member;
        Copy running = copy;
        if (own == null) {
            return Optional.ofNullable(fault).map(cause -> new NodeReport.Part(-1, 0, null, null, cause));
        }
        NodeReport.Log log = null;
        if (joined != null) {
            TermIndex last = joined.lastEntry();
            log = new NodeReport.Log(
                    joined.term(),
                    joined.isLeader(),
                    group.serving() != null,
                    joined.logStart(),
                    last.getTerm(),
                    last.getIndex(),
                    joined.voters().stream().flatMap(List::stream).distinct().toList());
        }
        return Optional.of(new NodeReport.Part(
                own.applied().index(),
                own.store().space().used(),
                log,
                running == null ? null : running.progress(),
                fault));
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
            retryAt = System.nanoTime() + RETRY.toNanos();
            leaveQuietly();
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
        Replica own = open();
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
        } else if (!own.applied().voters().isEmpty() || (involved && populate(own))) {
            join(own);
        }
    }

    /** Gives a blank replica its start, if it can yet. */
    private boolean populate(Replica own) throws IOException {
        if (!node.gossip().isAdmitted() && group.holders().size() != 1) {
            return false;
        }
        // One that has lost its files may have acknowledged writes that only the leader is sure to have.
        boolean wiped = catalogReplica().hasHeld(number);
        Map<String, String> founders = founders();
        if (!wiped && founders.containsKey(node.name())) {
            own.restartWith(founders);
            return true;
        }
        Optional<String> source = node.gossip()
                .latest(number, NodeReport.Log::serving)
                .or(() -> node.gossip().latest(number, log -> !wiped));
        if (source.isPresent()) {
            copyFrom(source.get(), own, -1, node.options().fillRate());
        }
        return source.isPresent();
    }

    private Replica catalogReplica() {
        return requireNonNull(node.group(Group.CATALOG).keeper().replica());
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
        catalogReplica().setHeld(number, true);
        own.rewind();
        Member joined = node.raft().join(number, own);
        trimmer = new LogTrimmer(node, number, own, joined);
        member = joined;
        if (fault != null) {
            LOG.info("This node's replica of group {} is back in service", number);
        }
        fault = null;
    }

    private void follow(Replica own, Member joined) throws IOException {
        String stopped = joined.fault();
        if (stopped != null) {
            throw new IOException(stopped);
        }
        requireNonNull(trimmer).run();
        releaseAbandonedCopies(own);
        long applied = own.applied().index();
        Optional<String> source = node.gossip()
                .latest(number, NodeReport.Log::leader)
                .map(leader -> Optional.of(leader).filter(name -> hasPurged(name, applied)))
                .orElseGet(() -> withOtherVoters(joined));
        if (stranded.lasts(
                source.isPresent() && !joined.isLeader() ? applied : null,
                node.options().electionTimeout())) {
            copyFrom(source.orElseThrow(), own, leave(), Long.MAX_VALUE);
            join(own);
        } else if (joined.isReadyLeader()) {
            steering.run(own, joined);
        } else if (salvage.fallsTo(own, joined)) {
            goOnAlone(own, joined);
        }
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

    /**
     * The replica is out of its group meanwhile. Ratis's own way, a notification, has the leader poll without a pause for
     * as long as the copy takes, and never ends if the next leader has a longer log.
     */
    private void copyFrom(String source, Replica own, long acknowledged, long rate) throws IOException {
        Copy running = new Copy(node, number, own, source, rate);
        copy = running;
        try {
            running.run(acknowledged);
        } finally {
            copy = null;
        }
    }

    private void releaseAbandonedCopies(Replica own) throws IOException {
        Set<String> holders = own.pins().holders();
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
        close();
        fault = null;
        Path directory = node.options().directoryOf(number);
        Path doomed = directory.resolveSibling(number + DOOMED);
        FileUtils.deleteFully(doomed);
        Files.move(directory, doomed);
        catalogReplica().setHeld(number, false);
        FileUtils.deleteFully(doomed);
        LOG.info("Deleted this node's replica of group {}, which it no longer holds", number);
    }

    /** Returns the last entry that it may have acknowledged. */
    private long leave() throws IOException {
        Member joined = member;
        member = null;
        group.stopLeading();
        return joined == null ? -1 : joined.leave();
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
        Member joined = member;
        Replica own = replica;
        if (joined != null && own != null && joined.isLeader()) {
            steering.heirs(own).findFirst().ifPresent(group::handOver);
        }
    }

    void close() throws IOException {
        leaveQuietly();
        Replica own = replica;
        replica = null;
        if (own != null) {
            try (own) {
                if (fault == null) {
                    own.checkpoint();
                }
            }
        }
    }
}
