package io.blocklane.internal.target.cluster;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.GroupManagementRequest;
import org.apache.ratis.protocol.Message;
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
import org.jspecify.annotations.Nullable;

/** A replica's part in its Raft group, from {@link Raft#join} until it leaves. */
final class Member {
    private final Raft raft;
    private final RaftServer.Division division;
    private final GroupMachine machine;
    private final RaftGroupId group;
    private final ClientId client = ClientId.randomId();
    private final AtomicLong calls = new AtomicLong();

    Member(Raft raft, RaftServer.Division division, GroupMachine machine) {
        this.raft = raft;
        this.division = division;
        this.machine = machine;
        group = division.getMemberId().getGroupId();
    }

    /** Why it has stopped, if it has. */
    @Nullable
    String fault() {
        return machine.fault() != null
                        || (division.getInfo().isAlive()
                                && division.getRaftLog().isOpened())
                ? machine.fault()
                : "Ratis has closed it, as it does when the leader does not count it as a voter; BLOCKLANE_LOG_LEVEL=DEBUG says more";
    }

    long term() {
        return division.getInfo().getCurrentTerm();
    }

    boolean isLeader() {
        return division.getInfo().isLeader() && division.getInfo().isAlive();
    }

    /** Whether it leads, and has applied every entry of earlier terms. */
    boolean isReadyLeader() {
        return isLeader() && division.getInfo().isLeaderReady();
    }

    /** Those of its latest entry, committed or not. There are two sets while they change. */
    List<List<String>> voters() {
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

    TermIndex lastEntry() {
        TermIndex logged =
                division.getRaftLog().isOpened() ? division.getRaftLog().getLastEntryTermIndex() : null;
        return logged == null ? machine.getLastAppliedTermIndex() : logged;
    }

    long logStart() {
        long start = division.getRaftLog().getStartIndex();
        return start < 0 ? lastEntry().getIndex() + 1 : start;
    }

    long appliedBytes() {
        return machine.appliedBytes();
    }

    List<LogEntryProto> entriesAfter(long index) throws IOException {
        List<LogEntryProto> entries = new ArrayList<>();
        for (long next = index + 1; next <= lastEntry().getIndex(); next++) {
            entries.add(division.getRaftLog().get(next));
        }
        return entries;
    }

    /** Drops the segments that end before that entry. */
    void purgeBefore(long index) {
        var unused = division.getRaftLog().purge(index - 1);
    }

    /** Completes once the entry is on a quorum's disks, and applied here. */
    CompletableFuture<?> propose(Entry entry) throws IOException {
        // Straight to the group: the server would only hand it to a pool's thread, and wait.
        return ((RaftClientAsynchronousProtocol) division)
                .submitClientRequestAsync(RaftClientRequest.newBuilder()
                        .setClientId(client)
                        .setServerId(division.getId())
                        .setGroupId(group)
                        .setCallId(calls.incrementAndGet())
                        .setMessage(Message.valueOf(entry.bytes()))
                        .setType(RaftClientRequest.writeRequestType())
                        .build())
                .thenAccept(Member::requireSuccess);
    }

    private static void requireSuccess(RaftClientReply reply) {
        if (!reply.isSuccess()) {
            throw new CompletionException(reply.getException());
        }
        if (reply.getMessage() != null && reply.getMessage().getContent().equals(GroupMachine.VOID.getContent())) {
            throw new CompletionException(new IOException("the term has ended"));
        }
    }

    /** @param heir null for whoever wins the election */
    CompletableFuture<?> handOver(@Nullable String heir, Duration timeout) throws IOException {
        return raft.server()
                .transferLeadershipAsync(new TransferLeadershipRequest(
                        client,
                        division.getId(),
                        group,
                        calls.incrementAndGet(),
                        heir == null ? null : RaftPeerId.valueOf(heir),
                        timeout.toMillis()))
                .thenAccept(Member::requireSuccess);
    }

    CompletableFuture<?> changeVoters(Map<String, String> addresses) throws IOException {
        return raft.server()
                .setConfigurationAsync(new SetConfigurationRequest(
                        client, division.getId(), group, calls.incrementAndGet(), raft.peers(addresses)))
                .thenAccept(Member::requireSuccess);
    }

    /** Its log stays on disk. Returns the last entry that it may have acknowledged. */
    long leave() throws IOException {
        raft.server()
                .groupManagement(GroupManagementRequest.newRemove(client, division.getId(), 0, group, false, false));
        return division.getRaftLog().getFlushIndex();
    }
}
