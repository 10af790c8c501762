package io.blocklane.internal.server.cluster.raft;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import org.apache.ratis.server.protocol.TermIndex;

/**
 * What a replica has promised its group: its vote, and how far its log has reached. Ratis's files alone cannot prove
 * either, since a log that has lost its end looks like a shorter log. So the store records both too, and the store and
 * Ratis's files each make up for damage to the other.
 */
public final class RaftState {
    /** A sentinel that sorts before every real entry. */
    public static final TermIndex NO_ENTRY = TermIndex.valueOf(0, -1);

    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String VOTE = LocalRecords.PREFIX + "vote";
    public static final String LOG_END = LocalRecords.PREFIX + "log-end";

    /** @param candidate empty if the replica has not voted in that term */
    public record Vote(
            @JsonProperty("term") long term,
            @JsonProperty("candidate") String candidate) {
        static final Vote NONE = new Vote(0, "");
    }

    record LogEnd(
            @JsonProperty("term") long term,
            @JsonProperty("index") long index) {}

    private final LocalRecords records;

    public RaftState(LocalRecords records) {
        this.records = records;
    }

    public Vote vote() throws IOException {
        String stored = records.get(VOTE);
        return stored.isEmpty() ? Vote.NONE : JSON.readValue(stored, Vote.class);
    }

    /** Saves the vote, unless a later one is already saved. The vote is on disk when this returns. */
    public synchronized void save(Vote vote) throws IOException {
        Vote saved = vote();
        if (vote.term() > saved.term()
                || (vote.term() == saved.term() && saved.candidate().isEmpty() && !vote.equals(saved))) {
            records.commitLocal(new Records.Put(VOTE, JSON.writeValueAsString(vote)));
        }
    }

    /**
     * The latest entry that the replica is known to have had. A leader may have counted that entry towards a quorum, so
     * a replica whose log ends earlier must neither lead, nor vote for a node whose log ends earlier.
     */
    public TermIndex highestEntryHeld() throws IOException {
        return logEndIn(records.get(LOG_END));
    }

    public static TermIndex logEndIn(String stored) throws IOException {
        if (stored.isEmpty()) {
            return NO_ENTRY;
        }
        LogEnd end = JSON.readValue(stored, LogEnd.class);
        return TermIndex.valueOf(end.term(), end.index());
    }

    public synchronized void raiseLogEnd(TermIndex entry) throws IOException {
        if (entry.compareTo(highestEntryHeld()) > 0) {
            records.commitLocal(
                    new Records.Put(LOG_END, JSON.writeValueAsString(new LogEnd(entry.getTerm(), entry.getIndex()))));
        }
    }

    /** Forgets the recorded end of the log, when an administrator has decided to continue without the lost entries. */
    public synchronized void forgetLogEnd() throws IOException {
        records.commitLocal(new Records.Remove(LOG_END));
    }

    public static TermIndex later(TermIndex one, TermIndex other) {
        return one.compareTo(other) >= 0 ? one : other;
    }
}
