package io.blocklane.internal.server.cluster.raft;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** A replica's part in its Raft group, from {@link RaftService#join} until {@link #leave}. Any thread may call it. */
public interface RaftMember {
    long term();

    boolean isLeader();

    /** Whether this member leads, and has applied every entry of earlier terms. */
    boolean isReadyLeader();

    /** Runs the action, which must not block, each time that {@link #isReadyLeader} becomes true. */
    void whenReadyToLead(Runnable action);

    /** The voters as of the latest log entry, committed or not. There are two sets while the voters are changing. */
    List<List<String>> voters();

    /**
     * Completes once the entry is on the disks of a quorum, and has been applied here.
     *
     * @param onCommit may be called between those two events, with the term in which the entry was logged. All
     *     earlier entries have been applied by then
     */
    CompletableFuture<?> propose(ByteString entry, LongConsumer onCommit) throws IOException;

    /** @param successor the node that should lead next, or null for whichever wins the election */
    CompletableFuture<?> transferLeadership(@Nullable String successor, Duration timeout) throws IOException;

    CompletableFuture<?> changeVoters(Map<String, String> addressesByName) throws IOException;

    /**
     * When this member last got entries from another leader, or else when it joined. Every entry of another leader that
     * it has was proposed before then.
     */
    long entriesReceivedAt();

    /** The leader that this member follows, if nothing has come from it for that long. */
    Optional<String> leaderSilentFor(Duration time);

    /** Calls an election without waiting for the timeout, and without asking whether others still hear the leader. */
    void standForElection() throws IOException;

    /** See {@link ElectionGuard#lostEntry}. */
    @Nullable
    TermIndex lostEntry();

    /** Keeps the replica from standing for election for as long as it has lost entries. Call this periodically. */
    void limitElections() throws IOException;

    /** The index of the first entry that the log still has. */
    long logStart();

    TermIndex lastEntry();

    /** The index up to which the log is on disk. */
    long syncedIndex();

    /** Records in the replica's store how far the log is on disk. See {@link RaftState#highestEntryHeld}. */
    void saveLogEnd() throws IOException;

    /** The size of the entries that this member has applied since it joined. */
    long appliedBytes();

    List<LogEntryProto> entriesAfter(long index) throws IOException;

    /** Deletes the log segments that end before that entry. */
    void purgeBefore(long index);

    /** Why this member has stopped, or null if it is running. */
    @Nullable
    IOException fault();

    /** The failed write or sync of this member's log, if there was one. This also works after {@link #leave}. */
    Optional<LogFailedException> logFailure();

    /** Stops this member from leading and voting at once. The call itself may then wait for the disk. */
    void abort(String cause);

    /** Stops this member, and returns once its log files are closed. The files stay on disk. */
    void leave() throws IOException;
}
