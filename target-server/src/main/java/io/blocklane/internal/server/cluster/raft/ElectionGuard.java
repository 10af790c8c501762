package io.blocklane.internal.server.cluster.raft;

import java.io.IOException;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a replica that has lost the end of its log from deciding an election. A leader may have counted this replica
 * towards the quorum of a lost entry. If the replica then led, or voted for a node without that entry, an acknowledged
 * write would vanish.
 */
public final class ElectionGuard {
    /** The entry that the log has to reach again, or null once the log has reached it. */
    private volatile @Nullable TermIndex mustReach;

    public ElectionGuard(RaftState state) throws IOException {
        mustReach = state.highestEntryHeld();
    }

    /**
     * Returns the last entry that the replica once had, or null if its log reaches that far. The replica must not lead
     * until this is null. Once the log has reached the entry, the guard is lifted for good.
     */
    public @Nullable TermIndex lostEntry(TermIndex ownLastEntry) {
        TermIndex entry = mustReach;
        if (entry != null && ownLastEntry.compareTo(entry) >= 0) {
            mustReach = null;
        }
        return mustReach;
    }

    public boolean mayVoteFor(TermIndex candidatesLastEntry, TermIndex ownLastEntry) {
        TermIndex lost = lostEntry(ownLastEntry);
        return lost == null || candidatesLastEntry.compareTo(lost) >= 0;
    }
}
