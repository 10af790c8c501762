package io.blocklane.internal.target.cluster;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.jspecify.annotations.Nullable;

/** Feeds a replica from Ratis. To Ratis, the replica's durable position is a snapshot without files. */
final class GroupMachine extends BaseStateMachine {
    /** The answer to an entry that was void. */
    static final Message VOID = Message.valueOf("void");

    /** What an entry costs besides its data, so that a log of tiny ones is bounded too. */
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

    private static final ThreadLocal<RaftConfigurationProto> ANNOUNCED_VOTERS = new ThreadLocal<>();

    private final Replica replica;
    private final AtomicLong appliedBytes = new AtomicLong();
    private volatile @Nullable String fault;
    private volatile RaftServer.@Nullable Division member;

    GroupMachine(Replica replica) {
        this.replica = replica;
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
        boolean valid = apply(entry);
        appliedBytes.addAndGet(entry.getStateMachineLogEntry().getLogData().size() + (long) ENTRY_OVERHEAD);
        updateLastAppliedTermIndex(entry.getTerm(), entry.getIndex());
        return CompletableFuture.completedFuture(valid ? Message.EMPTY : VOID);
    }

    /** Ratis also calls this, from another thread, for voters that a leader only tells of. They are not applied. */
    @Override
    public void notifyConfigurationChanged(long term, long index, RaftConfigurationProto voters) {
        ANNOUNCED_VOTERS.set(voters);
    }

    /** This follows for each change of voters that is applied. The log has no other entries without data. */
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

    /** Ratis would go on after a failed future. An exception stops it. */
    private boolean apply(LogEntryProto entry) {
        try {
            return replica.apply(entry);
        } catch (IOException | RuntimeException e) {
            fault = "it cannot apply entry " + entry.getIndex() + ": " + e.getMessage();
            throw new IllegalStateException(fault, e);
        }
    }

    @Override
    public void notifyLogFailed(Throwable cause, LogEntryProto entry) {
        fault = "it cannot write its log: " + Peers.rootCause(cause);
    }

    @Nullable
    String fault() {
        return fault;
    }

    long appliedBytes() {
        return appliedBytes.get();
    }
}
