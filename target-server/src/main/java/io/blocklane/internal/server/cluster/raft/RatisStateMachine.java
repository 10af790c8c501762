package io.blocklane.internal.server.cluster.raft;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongConsumer;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.server.storage.RaftStorageMetadata;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Passes the entries that Ratis commits to a replica. To Ratis, the replica's durable position is a snapshot without
 * files.
 */
public final class RatisStateMachine extends BaseStateMachine {
    /** The reply to an entry that had no effect, because it was built in an earlier term. */
    static final Message VOID = Message.valueOf("void");

    /** The answer to an entry that is committed, and that this replica has not applied. */
    static final Message FAILED = Message.valueOf("failed");

    /** The bytes counted for each entry besides its data, so that a log of tiny entries is bounded too. */
    private static final int ENTRY_OVERHEAD = 2048;

    private record Snapshot(TermIndex at) implements SnapshotInfo {
        @Override
        public TermIndex getTermIndex() {
            return at;
        }

        @Override
        public List<FileInfo> getFiles() {
            return List.of();
        }
    }

    /** An entry that this node has proposed. See {@link RaftMember#propose}. */
    record Proposal(ByteString entry, LongConsumer onCommit) implements Message {
        @Override
        public ByteString getContent() {
            return entry;
        }
    }

    private static final ThreadLocal<RaftConfigurationProto> ANNOUNCED_VOTERS = new ThreadLocal<>();

    private final LogConsumer replica;
    private final AtomicLong appliedBytes = new AtomicLong();
    private final LogSync logSync;
    private final AtomicReference<@Nullable IOException> fault = new AtomicReference<>();

    private final ElectionGuard elections;

    private volatile RaftServer.@Nullable Division member;

    private volatile Runnable onReadyToLead = () -> {};
    private boolean applyHasFailed;

    RatisStateMachine(LogConsumer replica, long segmentBytes) throws IOException {
        this.replica = replica;
        logSync = new LogSync(replica.logFiles().folder(), segmentBytes);
        elections = new ElectionGuard(replica.raftState());
        SnapshotInfo start = getLatestSnapshot();
        if (start != null) {
            setLastAppliedTermIndex(start.getTermIndex());
        }
    }

    @Override
    public void initialize(RaftServer server, RaftGroupId group, RaftStorage storage) throws IOException {
        super.initialize(server, group, storage);
        member = server.getDivision(group);
    }

    @Override
    public LogSync data() {
        return logSync;
    }

    RaftState raftState() {
        return replica.raftState();
    }

    TermIndex lastEntry() {
        RaftLog log = requireNonNull(member).getRaftLog();
        TermIndex logged = log.isOpened() ? log.getLastEntryTermIndex() : null;
        return logged == null ? replica.applied().entry() : logged;
    }

    @Nullable
    TermIndex lostEntry() {
        return elections.lostEntry(lastEntry());
    }

    boolean mayVoteFor(TermIndex candidatesLastEntry) {
        return elections.mayVoteFor(candidatesLastEntry, lastEntry());
    }

    /**
     * Saves Ratis's current vote in the store. Ratis renames its vote file into place without syncing the directory, so
     * a power cut can undo the vote.
     */
    void saveVote() throws IOException {
        RaftStorageMetadata vote =
                requireNonNull(member).getRaftStorage().getMetadataFile().getMetadata();
        raftState().save(new RaftState.Vote(vote.getTerm(), vote.getVotedFor().toString()));
    }

    /**
     * Saves a new leader's vote for itself, which it has already counted. Ratis calls this before the leader sends
     * anything, and an exception stops the leader.
     */
    @Override
    public void notifyLeaderChanged(RaftGroupMemberId self, RaftPeerId leader) {
        try {
            if (leader.equals(self.getPeerId())) {
                if (lostEntry() != null) {
                    throw new IOException("it was elected with a log that has lost entries");
                }
                saveVote();
            }
        } catch (IOException e) {
            fail(e);
            throw new UncheckedIOException(e);
        }
    }

    void whenReadyToLead(Runnable action) {
        onReadyToLead = action;
    }

    @Override
    public void notifyLeaderReady() {
        onReadyToLead.run();
    }

    void closeMember() {
        RaftServer.Division started = member;
        if (started != null) {
            started.close();
        }
    }

    @Override
    public @Nullable SnapshotInfo getLatestSnapshot() {
        Position durable = replica.durable();
        return durable.index() < 0 ? null : new Snapshot(TermIndex.valueOf(durable.term(), durable.index()));
    }

    @Override
    public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
        LogEntryProto entry = transaction.getLogEntry();
        RaftClientRequest request = transaction.getClientRequest();
        if (request != null && request.getMessage() instanceof Proposal own && !applyHasFailed) {
            own.onCommit().accept(entry.getTerm());
        }
        Message answer = apply(entry);
        appliedBytes.addAndGet(entry.getStateMachineLogEntry().getLogData().size() + (long) ENTRY_OVERHEAD);
        updateLastAppliedTermIndex(entry.getTerm(), entry.getIndex());
        return CompletableFuture.completedFuture(answer);
    }

    /**
     * Remembers the voters for {@link #notifyTermIndexUpdated}, per thread. Ratis also calls this from another thread,
     * for voters that a leader has only announced, and those must not be applied.
     */
    @Override
    public void notifyConfigurationChanged(long term, long index, RaftConfigurationProto voters) {
        ANNOUNCED_VOTERS.set(voters);
    }

    /**
     * Applies a change of voters. Ratis calls this after {@link #notifyConfigurationChanged} for each such entry, and
     * the log has no other entries without data.
     */
    @Override
    public void notifyTermIndexUpdated(long term, long index) {
        apply(LogEntryProto.newBuilder()
                .setTerm(term)
                .setIndex(index)
                .setConfigurationEntry(ANNOUNCED_VOTERS.get())
                .build());
        ANNOUNCED_VOTERS.remove();
        super.notifyTermIndexUpdated(term, index);
    }

    /**
     * Applies one entry. After one failure nothing more is applied, and the replica's lifecycle takes the replica out
     * of its group. This must not throw: Ratis would close the replica from this thread, and loop for ever if the
     * lifecycle is closing it too.
     */
    private Message apply(LogEntryProto entry) {
        try {
            if (!applyHasFailed) {
                return replica.apply(entry) ? Message.EMPTY : VOID;
            }
        } catch (IOException | RuntimeException e) {
            applyHasFailed = true;
            fail(new ApplyFailedException(entry.getIndex(), e));
        }
        return FAILED;
    }

    @Override
    public void notifyLogFailed(Throwable cause, LogEntryProto entry) {
        // A log failure replaces any earlier fault, because a sync that hung may fail in the end.
        fault.set(new LogFailedException(cause));
    }

    void fail(IOException cause) {
        fault.compareAndSet(null, cause);
    }

    @Nullable
    IOException fault() {
        return fault.get();
    }

    long appliedBytes() {
        return appliedBytes.get();
    }
}
