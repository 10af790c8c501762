package io.blocklane.internal.server.cluster.raft;

import java.io.IOException;

/** This node's Raft implementation. */
public interface RaftService {
    /**
     * Starts a replica as a member of its group. The replica's {@link LogFiles} must have been recovered. The member
     * uses the voters of the replica's durable position until its log names others.
     */
    RaftMember join(int group, LogConsumer replica) throws IOException;

    /** Connects at once to a node that is back. Both gRPC and TCP would otherwise back off for minutes. */
    void reconnect(String node);
}
