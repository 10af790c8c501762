package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.raft.ApplyFailedException;
import io.blocklane.internal.server.cluster.raft.ElectionGuard;
import io.blocklane.internal.server.cluster.raft.LogConsumer;
import io.blocklane.internal.server.cluster.raft.LogFailedException;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.raft.RaftState;
import io.blocklane.internal.server.volume.Volume;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.BiPredicate;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.proto.RaftProtos.RaftPeerProto;
import org.apache.ratis.proto.RaftProtos.StateMachineLogEntryProto;
import org.apache.ratis.server.RaftServerConfigKeys.Log.CorruptionPolicy;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.segmented.LogSegment;
import org.apache.ratis.server.raftlog.segmented.LogSegmentPath;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogOutputStream;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.util.SizeInBytes;

/**
 * Stands in for Ratis, with Raft's rules and none of its messages: an entry reaches every reachable follower within the
 * call that proposes it. A member reads Ratis's own log files when it joins, and writes them when it leaves, so the
 * real code recovers them.
 */
final class ModelRaft {
    private static final long NEVER = Long.MIN_VALUE / 2;
    private static final int MAX_ENTRY_BYTES = 4 << 20;

    /** Ratis's log takes about this much for an entry, besides the data. */
    private static final int ENTRY_OVERHEAD = 2048;

    /** Lets a test set a fault before a new member gets its first entry. */
    Runnable onJoin = () -> {};

    private final SteppedClock clock;
    private final Executor delays;
    private final Duration electionTimeout;
    private final BiPredicate<String, String> connected;
    private final List<Member> members = new CopyOnWriteArrayList<>();

    /** @param connected whether two nodes are running and reach each other */
    ModelRaft(SteppedClock clock, Duration electionTimeout, BiPredicate<String, String> connected) {
        delays = clock.newThreads().background();
        this.clock = clock;
        this.electionTimeout = electionTimeout;
        this.connected = connected;
    }

    RaftMember join(String node, int group, LogConsumer replica) throws IOException {
        Member member = new Member(node, group, replica);
        members.add(member);
        onJoin.run();
        return member;
    }

    Optional<Member> member(String node, int group) {
        return members.stream()
                .filter(member -> member.node.equals(node) && member.group == group)
                .findAny();
    }

    void tick() {
        members.stream().filter(member -> member.reaches(member)).forEach(Member::tick);
    }

    private static final class Proposal {
        final LongConsumer onCommit;
        final CompletableFuture<Boolean> applied = new CompletableFuture<>();
        boolean committed;

        Proposal(LongConsumer onCommit) {
            this.onCommit = onCommit;
        }
    }

    final class Member implements RaftMember {
        // Faults that a test can set. They last until the member leaves.
        boolean dropsEntries;
        boolean holdsBackApply;
        /** While this is set, a leader's entries commit, and wait for its store. */
        boolean appliesSlowly;

        boolean syncHangs;

        /** A change of voters fails before this time. */
        long changesVotersFrom;

        /** While this is set, proposals stay on their way, as on a slow link, until {@link #deliverProposals}. */
        boolean delaysProposals;

        final Queue<Runnable> delayedProposals = new ArrayDeque<>();

        /** How long the next proposal takes to be answered. */
        Duration answerDelay = Duration.ZERO;

        /** How often the proposer has stopped waiting for a delayed answer. */
        int answersGivenUp;

        private final String node;
        private final int group;
        private final LogConsumer replica;
        private final ElectionGuard guard;
        private final NavigableMap<Long, LogEntryProto> log = new TreeMap<>();
        private final Map<Long, Proposal> proposals = new HashMap<>();
        private long term;
        private boolean leader;
        private long heardLeaderAt = NEVER;
        private long electionAt = clock.after(electionTimeout);
        private long entriesReceivedAt = clock.nanoTime();
        private String followed;
        private long hadQuorumAt;
        private long synced;
        private long appliedBytes;
        private IOException fault;

        private Member(String node, int group, LogConsumer replica) throws IOException {
            this.node = node;
            this.group = group;
            this.replica = replica;
            guard = new ElectionGuard(replica.raftState());
            term = replica.raftState().vote().term();
            for (Path segment : segments()) {
                LogSegment.readSegmentFile(
                        segment.toFile(),
                        LogSegmentPath.matchLogSegment(segment).getStartEnd(),
                        SizeInBytes.valueOf(MAX_ENTRY_BYTES),
                        CorruptionPolicy.EXCEPTION,
                        null,
                        entry -> log.put(entry.getIndex(), entry));
            }
            synced = lastEntry().getIndex();
        }

        private List<Path> segments() throws IOException {
            try (Stream<Path> files = Files.list(replica.logFiles().folder())) {
                return files.filter(file -> file.getFileName().toString().startsWith("log_"))
                        .toList();
            }
        }

        private boolean reaches(Member other) {
            return other.group == group && fault == null && other.fault == null && connected.test(node, other.node);
        }

        private List<Member> reachableVoters() {
            return members.stream()
                    .filter(this::reaches)
                    .filter(other -> voters().stream().anyMatch(set -> set.contains(other.node)))
                    .toList();
        }

        private boolean isQuorum(List<Member> some) {
            return voters().stream()
                    .allMatch(set -> some.stream()
                                    .filter(member -> set.contains(member.node))
                                    .count()
                            > set.size() / 2);
        }

        private void tick() {
            if (leader) {
                replicate();
                leader &= clock.nanoTime() - hadQuorumAt < 2 * electionTimeout.toNanos();
            } else if (clock.hasReached(electionAt)) {
                standForElection(voter -> clock.nanoTime() - voter.heardLeaderAt >= electionTimeout.toNanos());
            }
        }

        private boolean standForElection(Predicate<Member> willing) {
            List<Member> votes = reachableVoters().stream()
                    .filter(willing)
                    .filter(voter -> lastEntry().compareTo(voter.lastEntry()) >= 0
                            && voter.guard.mayVoteFor(lastEntry(), voter.lastEntry()))
                    .toList();
            if (lostEntry() != null || !votes.contains(this) || !isQuorum(votes)) {
                return false;
            }
            long next = votes.stream().mapToLong(voter -> voter.term).max().orElseThrow() + 1;
            votes.forEach(voter -> voter.follow(next, node));
            leader = true;
            proposals.clear();
            hadQuorumAt = clock.nanoTime();
            append(LogEntryProto.newBuilder().setConfigurationEntry(configuration()));
            return true;
        }

        private void follow(long leadersTerm, String candidate) {
            leader = false;
            followed = candidate;
            heardLeaderAt = clock.nanoTime();
            electionAt = clock.after(electionTimeout);
            if (leadersTerm > term) {
                term = leadersTerm;
                try {
                    replica.raftState().save(new RaftState.Vote(term, candidate));
                } catch (IOException e) {
                    fault = e;
                }
            }
        }

        /** Returns whether the entry has committed. */
        private boolean append(LogEntryProto.Builder entry) {
            long index = lastEntry().getIndex() + 1;
            log.put(index, entry.setTerm(term).setIndex(index).build());
            return replicate();
        }

        private boolean replicate() {
            List<Member> reachable = reachableVoters();
            if (reachable.stream().anyMatch(other -> other.term > term)) {
                leader = false;
                return false;
            }
            heardLeaderAt = clock.nanoTime();
            hadQuorumAt = isQuorum(reachable) ? clock.nanoTime() : hadQuorumAt;
            reachable.stream().filter(other -> other != this).forEach(other -> other.receive(this));
            List<Member> current = reachable.stream()
                    .filter(other -> !other.syncHangs && other.lastEntry().equals(lastEntry()))
                    .toList();
            current.forEach(member -> member.synced = lastEntry().getIndex());
            if (syncHangs || !isQuorum(current)) {
                return false;
            }
            current.forEach(Member::applyAll);
            return fault == null;
        }

        private void receive(Member from) {
            follow(from.term, from.node);
            if (dropsEntries) {
                return;
            }
            log.tailMap(Math.max(from.logStart(), replica.applied().index() + 1))
                    .values()
                    .removeIf(entry -> !entry.equals(from.log.get(entry.getIndex())));
            if (lastEntry().getIndex() + 1 >= from.logStart() && !lastEntry().equals(from.lastEntry())) {
                entriesReceivedAt = clock.nanoTime();
                log.putAll(from.log.tailMap(lastEntry().getIndex(), false));
            }
        }

        private void applyAll() {
            if (holdsBackApply) {
                return;
            }
            for (LogEntryProto entry :
                    List.copyOf(log.tailMap(replica.applied().index(), false).values())) {
                Proposal own = leader ? proposals.get(entry.getIndex()) : null;
                if (own != null && !own.committed) {
                    own.committed = true;
                    own.onCommit.accept(entry.getTerm());
                }
                if (own != null && appliesSlowly) {
                    return;
                }
                try {
                    replica.apply(entry);
                } catch (IOException e) {
                    fault = new ApplyFailedException(entry.getIndex(), e);
                    return;
                }
                appliedBytes += entry.getSerializedSize() + ENTRY_OVERHEAD;
                if (own != null) {
                    proposals.remove(entry.getIndex());
                    own.applied.complete(true);
                }
            }
        }

        private RaftConfigurationProto configuration() {
            return log.descendingMap().values().stream()
                    .filter(LogEntryProto::hasConfigurationEntry)
                    .map(LogEntryProto::getConfigurationEntry)
                    .findFirst()
                    .orElseGet(() -> configurationOf(replica.applied().voters()));
        }

        private static RaftConfigurationProto configurationOf(Map<String, String> addresses) {
            RaftConfigurationProto.Builder voters = RaftConfigurationProto.newBuilder();
            new TreeMap<>(addresses)
                    .forEach((name, address) -> voters.addPeers(RaftPeerProto.newBuilder()
                            .setId(ByteString.copyFromUtf8(name))
                            .setAddress(address + ":1")));
            return voters.build();
        }

        private static CompletableFuture<?> outcome(boolean done) {
            return done
                    ? CompletableFuture.completedFuture(true)
                    : CompletableFuture.failedFuture(new IOException("no quorum"));
        }

        @Override
        public long term() {
            return term;
        }

        @Override
        public boolean isLeader() {
            return leader && fault == null;
        }

        @Override
        public boolean isReadyLeader() {
            return isLeader() && replica.applied().term() == term;
        }

        /** The model leaves this to the node's tick. */
        @Override
        public void whenReadyToLead(Runnable action) {}

        @Override
        public List<List<String>> voters() {
            RaftConfigurationProto voters = configuration();
            return Stream.of(voters.getPeersList(), voters.getOldPeersList())
                    .filter(set -> !set.isEmpty())
                    .map(set -> set.stream()
                            .map(peer -> peer.getId().toStringUtf8())
                            .toList())
                    .toList();
        }

        @Override
        public CompletableFuture<?> propose(ByteString entry, LongConsumer onCommit) {
            if (delaysProposals) {
                CompletableFuture<Boolean> delivery = new CompletableFuture<>();
                delayedProposals.add(() -> delivery.complete(true));
                return delivery.thenCompose(delivered -> propose(entry, onCommit));
            }
            Proposal proposal = new Proposal(answerDelay.isZero() ? onCommit : loggedIn -> {});
            if (isLeader()) {
                proposals.put(lastEntry().getIndex() + 1, proposal);
            }
            CompletableFuture<?> outcome = outcome(isLeader()
                    && append(LogEntryProto.newBuilder()
                            .setStateMachineLogEntry(
                                    StateMachineLogEntryProto.newBuilder().setLogData(entry))));
            if (appliesSlowly && !outcome.isCompletedExceptionally()) {
                return proposal.applied;
            }
            return answerDelay.isZero() ? outcome : afterAnswerDelay(outcome);
        }

        void deliverProposals() {
            delaysProposals = false;
            while (!delayedProposals.isEmpty()) {
                delayedProposals.remove().run();
            }
        }

        /** The clock runs on while the proposer waits, until the answer is due or the proposer gives up. */
        private CompletableFuture<?> afterAnswerDelay(CompletableFuture<?> outcome) {
            long due = clock.after(answerDelay);
            answerDelay = Duration.ZERO;
            CompletableFuture<Object> answer = new CompletableFuture<>();
            delays.execute(() -> {
                while (!answer.isDone() && !clock.hasReached(due)) {
                    clock.sleep(SteppedClock.TICK);
                }
                answersGivenUp += answer.isDone() ? 1 : 0;
                var unused = answer.completeAsync(outcome::join, Runnable::run);
            });
            return answer;
        }

        @Override
        public CompletableFuture<?> transferLeadership(String successor, Duration timeout) {
            if (successor == null) {
                leader = false;
                electionAt = clock.after(electionTimeout.multipliedBy(2));
                return outcome(true);
            }
            return outcome(member(successor, group)
                    .filter(this::reaches)
                    .filter(next -> next.standForElection(voter -> true))
                    .isPresent());
        }

        @Override
        public CompletableFuture<?> changeVoters(Map<String, String> addresses) {
            if (!clock.hasReached(changesVotersFrom)) {
                return outcome(false);
            }
            RaftConfigurationProto next = configurationOf(addresses);
            RaftConfigurationProto joint = next.toBuilder()
                    .addAllOldPeers(configuration().getPeersList())
                    .build();
            return outcome(append(LogEntryProto.newBuilder().setConfigurationEntry(joint))
                    && append(LogEntryProto.newBuilder().setConfigurationEntry(next)));
        }

        @Override
        public long entriesReceivedAt() {
            return entriesReceivedAt;
        }

        @Override
        public Optional<String> leaderSilentFor(Duration time) {
            return Optional.ofNullable(followed)
                    .filter(name -> !name.equals(node) && clock.nanoTime() - heardLeaderAt > time.toNanos());
        }

        @Override
        public void standForElection() {
            standForElection(voter -> true);
        }

        @Override
        public TermIndex lostEntry() {
            return guard.lostEntry(lastEntry());
        }

        /** An election here asks the guard itself. */
        @Override
        public void limitElections() {}

        @Override
        public long logStart() {
            return log.isEmpty() ? lastEntry().getIndex() + 1 : log.firstKey();
        }

        @Override
        public TermIndex lastEntry() {
            return log.isEmpty()
                    ? replica.applied().entry()
                    : TermIndex.valueOf(log.lastEntry().getValue());
        }

        @Override
        public long syncedIndex() {
            return synced;
        }

        @Override
        public void saveLogEnd() throws IOException {
            if (log.containsKey(synced)) {
                replica.raftState().raiseLogEnd(TermIndex.valueOf(log.get(synced)));
            }
        }

        @Override
        public long appliedBytes() {
            return appliedBytes;
        }

        @Override
        public List<LogEntryProto> entriesAfter(long index) {
            return List.copyOf(log.tailMap(index, false).values());
        }

        @Override
        public void purgeBefore(long index) {
            log.headMap(index).clear();
        }

        @Override
        public IOException fault() {
            return fault;
        }

        @Override
        public Optional<LogFailedException> logFailure() {
            return Optional.empty();
        }

        @Override
        public void abort(String cause) {
            fault = new IOException(cause);
        }

        @Override
        public void leave() throws IOException {
            members.remove(this);
            leader = false;
            for (Path segment : segments()) {
                Files.delete(segment);
            }
            if (log.isEmpty()) {
                return;
            }
            File file = replica.logFiles()
                    .folder()
                    .resolve("log_inprogress_" + log.firstKey())
                    .toFile();
            try (SegmentedRaftLogOutputStream out = new SegmentedRaftLogOutputStream(
                    file,
                    false,
                    Integer.MAX_VALUE,
                    Volume.PHYSICAL_BLOCK,
                    ByteBuffer.allocateDirect(MAX_ENTRY_BYTES))) {
                for (LogEntryProto entry : log.values()) {
                    out.write(entry);
                }
            }
        }
    }
}
