package io.blocklane.internal.server.volume;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a replicated volume has besides its blocks. Only the leader of its group serves those. */
public interface Replication {
    /** This node's part. */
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

    /** A small text that is replicated in order with the volume's writes; at first empty. Current on the leader alone. */
    String note();

    /** On the leader. False if the note is no longer {@code expected}. With no change, it proves the note current. */
    boolean replaceNote(String expected, String next) throws IOException;

    /** Has the leader's {@link Listener#answer} run, once at most. After any but a {@link NoLeaderException}, it may have. */
    String askLeader(String question) throws IOException;

    /** Has {@link Listener#hear} run on the other nodes that are up. */
    void tellOthers(String news);

    /** The protocol that serves volumes to hosts. */
    interface Listener {
        /** This node is about to serve the group. Completes once nothing that a host sent before now can land. */
        CompletableFuture<?> takeOver(int group);

        void leaderChanged(int group);

        String answer(long volume, String question) throws IOException;

        void hear(long volume, String news) throws IOException;

        /** By group, how many machines are logged in to its volumes on this node. */
        Map<Integer, Integer> hostCounts();

        /** Describes one of the initiators that are logged in to the volume on this node. */
        Optional<String> userOf(long volume);
    }
}
