package io.blocklane.internal.server.cluster.raft;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Map;
import org.apache.ratis.server.protocol.TermIndex;

/**
 * A position in a group's log, with the group's configuration at that entry.
 *
 * @param voters the voters' addresses, by name
 * @param joint whether the group was in joint consensus, halfway through a change of voters
 */
public record Position(
        @JsonProperty("term") long term,
        @JsonProperty("index") long index,
        @JsonProperty("voters") Map<String, String> voters,
        @JsonProperty("joint") boolean joint) {
    /** The position of a replica that has neither founded its group nor been resynced. */
    public static final Position BLANK = new Position(0, -1, Map.of(), false);

    public TermIndex entry() {
        return TermIndex.valueOf(term, index);
    }

    public Position at(long nextTerm, long nextIndex) {
        return new Position(nextTerm, nextIndex, voters, joint);
    }

    public Position with(Map<String, String> nextVoters, boolean halfDone) {
        return new Position(term, index, nextVoters, halfDone);
    }
}
