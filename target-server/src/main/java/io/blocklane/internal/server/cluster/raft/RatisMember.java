package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.common.SystemClock;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.GroupManagementRequest;
import org.apache.ratis.protocol.LeaderElectionManagementRequest;
import org.apache.ratis.protocol.RaftClientAsynchronousProtocol;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.apache.ratis.protocol.TransferLeadershipRequest;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.util.LifeCycle;
import org.apache.ratis.util.ProtoUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A member of a Raft group in Ratis. It also orders the appends and votes that {@link RpcGuard} passes in from other
 * nodes.
 */
final class RatisMember implements RaftMember {
    private static final Logger LOG = LoggerFactory.getLogger(RatisMember.class);
    private static final Duration CLOSE_POLL = Duration.ofMillis(10);

    private final RatisServer raft;
    private final RaftServer.Division division;
    private final RatisStateMachine machine;
    private final RaftGroupId group;
    private final CacheEvictionThread eviction;
    private final ClientId client = ClientId.randomId();
    private final AtomicLong calls = new AtomicLong();

    /**
     * Serializes appends and votes. Ratis appends outside the lock under which it votes, so it could otherwise
     * acknowledge an entry that a concurrent vote did not take into account.
     */
    private final Object appendsAndVotes = new Object();

    private final Duration timeout;
    private boolean electionsPaused;
    private volatile long heardLeaderAt = SystemClock.INSTANCE.nanoTime();
    private volatile long entriesReceivedAt = SystemClock.INSTANCE.nanoTime();

    RatisMember(RatisServer raft, RaftServer.Division division, RatisStateMachine machine, Duration timeout) {
        this.raft = raft;
        this.division = division;
        this.machine = machine;
        this.timeout = timeout;
        group = division.getMemberId().getGroupId();
        eviction = CacheEvictionThread.takeFrom(division.getRaftLog());
    }

    @Override
    public @Nullable IOException fault() {
        if (!division.getInfo().isAlive() || !division.getRaftLog().isOpened()) {
            machine.fail(
                    new IOException(
                            "Ratis has closed it, as it does when the leader does not count it as a voter; BLOCKLANE_LOG_LEVEL=DEBUG says more"));
        }
        return machine.fault();
    }

    @Override
    public void abort(String cause) {
        LOG.error(
                "This node's replica of group {} steps back: {}",
                group.getUuid().getLeastSignificantBits(),
                cause);
        machine.fail(new IOException(cause));
        division.close();
    }

    /**
     * Passes a leader's entries to Ratis. Ratis at once acknowledges entries that it has in memory, whether or not they
     * are on disk. So an append that repeats or replaces existing entries waits here until the log is synced.
     */
    void append(List<LogEntryProto> entries, Runnable delivery) throws IOException {
        heardLeaderAt = SystemClock.INSTANCE.nanoTime();
        if (entries.isEmpty()) {
            delivery.run();
            return;
        }
        entriesReceivedAt = SystemClock.INSTANCE.nanoTime();
        synchronized (appendsAndVotes) {
            if (isLeader()) {
                // A leader could append its own entries after the wait below. The next heartbeat settles who leads.
                throw new IOException("the replica still leads");
            }
            RaftLog log = division.getRaftLog();
            if (machine.data().isTruncating() || entries.get(0).getIndex() < log.getNextIndex()) {
                machine.data().awaitSynced(log, timeout);
            }
            delivery.run();
        }
    }

    /** Has Ratis decide on a vote, unless the candidate lacks an entry that this replica has lost. */
    void vote(TermIndex candidatesLastEntry, Runnable delivery) throws IOException {
        synchronized (appendsAndVotes) {
            if (!machine.mayVoteFor(candidatesLastEntry)) {
                throw new IOException("the candidate lacks an entry that this replica has lost");
            }
            delivery.run();
        }
    }

    void saveVote() throws IOException {
        machine.saveVote();
    }

    @Override
    public long entriesReceivedAt() {
        return entriesReceivedAt;
    }

    @Override
    public Optional<String> leaderSilentFor(Duration time) {
        RaftPeerId leader = division.getInfo().getLeaderId();
        return leader != null
                        && division.getInfo().isFollower()
                        && SystemClock.INSTANCE.nanoTime() - heardLeaderAt > time.toNanos()
                ? Optional.of(leader.toString())
                : Optional.empty();
    }

    /** Sends itself the request with which a leader hands over. Ratis refuses it unless the last entry is of the present term. */
    @Override
    public void standForElection() throws IOException {
        RaftPeerId leader = division.getInfo().getLeaderId();
        if (leader != null) {
            raft.server()
                    .startLeaderElection(StartLeaderElectionRequestProto.newBuilder()
                            .setServerRequest(RaftRpcRequestProto.newBuilder()
                                    .setRequestorId(leader.toByteString())
                                    .setReplyId(division.getId().toByteString())
                                    .setRaftGroupId(ProtoUtils.toRaftGroupIdProtoBuilder(group)))
                            .setLeaderLastEntry(lastEntry().toProto())
                            .build());
        }
    }

    @Override
    public @Nullable TermIndex lostEntry() {
        return machine.lostEntry();
    }

    @Override
    public void limitElections() throws IOException {
        boolean pause = lostEntry() != null;
        if (pause != electionsPaused && division.getInfo().getLifeCycleState() == LifeCycle.State.RUNNING) {
            long call = calls.incrementAndGet();
            SystemClock.INSTANCE.await(raft.server()
                    .leaderElectionManagementAsync(
                            pause
                                    ? LeaderElectionManagementRequest.newPause(client, division.getId(), group, call)
                                    : LeaderElectionManagementRequest.newResume(
                                            client, division.getId(), group, call)));
            electionsPaused = pause;
        }
    }

    @Override
    public void saveLogEnd() throws IOException {
        machine.raftState()
                .raiseLogEnd(machine.data().syncedEnd(division.getRaftLog()).orElse(RaftState.NO_ENTRY));
    }

    @Override
    public long syncedIndex() {
        return division.getRaftLog().getFlushIndex();
    }

    @Override
    public long term() {
        return division.getInfo().getCurrentTerm();
    }

    @Override
    public boolean isLeader() {
        return division.getInfo().isLeader() && division.getInfo().isAlive();
    }

    @Override
    public boolean isReadyLeader() {
        return isLeader() && division.getInfo().isLeaderReady();
    }

    @Override
    public void whenReadyToLead(Runnable action) {
        machine.whenReadyToLead(action);
    }

    @Override
    public List<List<String>> voters() {
        return Stream.of(
                        division.getRaftConf().getCurrentPeers(),
                        division.getRaftConf().getPreviousPeers())
                .filter(peers -> !peers.isEmpty())
                .map(peers -> peers.stream()
                        .map(RaftPeer::getId)
                        .map(RaftPeerId::toString)
                        .toList())
                .toList();
    }

    @Override
    public TermIndex lastEntry() {
        return machine.lastEntry();
    }

    @Override
    public long logStart() {
        long start = division.getRaftLog().getStartIndex();
        return start < 0 ? lastEntry().getIndex() + 1 : start;
    }

    @Override
    public long appliedBytes() {
        return machine.appliedBytes();
    }

    @Override
    public List<LogEntryProto> entriesAfter(long index) throws IOException {
        List<LogEntryProto> entries = new ArrayList<>();
        for (long next = index + 1; next <= lastEntry().getIndex(); next++) {
            entries.add(division.getRaftLog().get(next));
        }
        return entries;
    }

    @Override
    public void purgeBefore(long index) {
        var unused = division.getRaftLog().purge(index - 1);
    }

    @Override
    public CompletableFuture<?> propose(ByteString entry, LongConsumer onCommit) throws IOException {
        // Submit directly to the group's division. The server would only pass the request to a pool thread, and wait.
        return ((RaftClientAsynchronousProtocol) division)
                .submitClientRequestAsync(RaftClientRequest.newBuilder()
                        .setClientId(client)
                        .setServerId(division.getId())
                        .setGroupId(group)
                        .setCallId(calls.incrementAndGet())
                        .setMessage(new RatisStateMachine.Proposal(entry, onCommit))
                        .setType(RaftClientRequest.writeRequestType())
                        .build())
                .thenAccept(RatisMember::requireSuccess);
    }

    private static void requireSuccess(RaftClientReply reply) {
        if (!reply.isSuccess()) {
            throw new CompletionException(reply.getException());
        }
        if (reply.getMessage() != null && reply.getMessage().getContent().equals(RatisStateMachine.VOID.getContent())) {
            throw new CompletionException(new IOException("the term has ended"));
        }
        if (reply.getMessage() != null
                && reply.getMessage().getContent().equals(RatisStateMachine.FAILED.getContent())) {
            throw new CompletionException(new IOException("the leader cannot apply the entry"));
        }
    }

    @Override
    public CompletableFuture<?> transferLeadership(@Nullable String successor, Duration timeout) throws IOException {
        return raft.server()
                .transferLeadershipAsync(new TransferLeadershipRequest(
                        client,
                        division.getId(),
                        group,
                        calls.incrementAndGet(),
                        successor == null ? null : RaftPeerId.valueOf(successor),
                        timeout.toMillis()))
                .thenAccept(RatisMember::requireSuccess);
    }

    @Override
    public CompletableFuture<?> changeVoters(Map<String, String> addresses) throws IOException {
        return raft.server()
                .setConfigurationAsync(new SetConfigurationRequest(
                        client, division.getId(), group, calls.incrementAndGet(), raft.peers(addresses)))
                .thenAccept(RatisMember::requireSuccess);
    }

    @Override
    public void leave() throws IOException {
        raft.forget(group);
        eviction.stop();
        machine.data().close();
        raft.server()
                .groupManagement(GroupManagementRequest.newRemove(client, division.getId(), 0, group, false, false));
        // Another thread may have begun to close the division, in which case the call above returns early.
        while (division.getInfo().getLifeCycleState() != LifeCycle.State.CLOSED) {
            SystemClock.INSTANCE.sleep(CLOSE_POLL);
        }
    }

    @Override
    public Optional<LogFailedException> logFailure() {
        return machine.fault() instanceof LogFailedException failure ? Optional.of(failure) : Optional.empty();
    }
}
