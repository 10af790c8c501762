package io.blocklane.internal.server.volume;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The cluster-related state and operations of a replicated volume. Only its group's leader serves its blocks.
 *
 * <p>Persistent reservations keep their state in the volume's {@link #reservationRecord}, and exchange messages between
 * nodes through {@link #askLeader} and {@link #broadcast}. This layer does not interpret those strings.
 */
public interface Replication {
    /** This node's role in the volume's Raft group. */
    enum Role {
        LEADER,
        /** Another node leads. */
        STANDBY,
        ELECTING,
        NO_QUORUM
    }

    Role role();

    /** The name of the node that serves the volume, as far as this one knows. */
    @Nullable
    String leader();

    /**
     * A number that changes whenever a move pauses or resumes the volume, or the volume gets other nodes. Hosts then have
     * to look at their paths again, as after a change of leader.
     */
    long placementChanges();

    /** Returns the volume's reservation record: a small string, initially empty, that is replicated in order with the
     * volume's writes. Only the leader's copy is sure to be current.
     */
    String reservationRecord();

    /**
     * Compare-and-set of the record, on the leader. Returns false if the record is no longer {@code expected}.
     * Replacing the record with itself proves that it is current.
     */
    boolean replaceReservationRecord(String expected, String next) throws IOException;

    /**
     * Runs {@link Listener#answer} on the leader, at most once. After a {@link NoLeaderException} the call has not run;
     * after any other exception it may have.
     */
    String askLeader(String question) throws IOException;

    /** Runs {@link Listener#hear} on the other nodes that are up. */
    void broadcast(String news);

    /** Callbacks to the protocol layer that serves volumes to hosts. */
    interface Listener {
        /**
         * Called before this node serves the group. Completes once no command that a host sent earlier can take effect.
         */
        CompletableFuture<?> takeOver(int group);

        /** Like {@link #takeOver(int)}, for volumes and snapshots that have come from another group. */
        CompletableFuture<?> takeOverArrivals(Set<Long> ids);

        void leaderChanged(int group);

        String answer(long volume, String question) throws IOException;

        void hear(long volume, String news) throws IOException;

        /** By group, how many machines are logged in to its volumes on this node. */
        Map<Integer, Integer> hostCounts();

        /** The machines that are logged in to any of these volumes and snapshots on this node. */
        Set<String> hostsOf(Set<Long> ids);

        /** Describes one of the initiators that are logged in to the volume on this node. */
        Optional<String> userOf(long volume);
    }
}
