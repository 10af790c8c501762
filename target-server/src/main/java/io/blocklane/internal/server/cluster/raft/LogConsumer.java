package io.blocklane.internal.server.cluster.raft;

import java.io.IOException;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;

/** What Raft needs of a replica: it applies the committed entries, and knows how far it has come. */
public interface LogConsumer {
    /**
     * Applies a committed entry. Returns false if the entry is void, because its leader built it in an earlier term
     * than the one that it was logged in.
     */
    boolean apply(LogEntryProto entry) throws IOException;

    Position applied();

    /** The position that survives a crash. The log is replayed from there. */
    Position durable();

    RaftState raftState();

    LogFiles logFiles();
}
