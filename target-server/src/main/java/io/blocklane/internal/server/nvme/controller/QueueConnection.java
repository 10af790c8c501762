package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.net.Connection;
import java.io.IOException;
import java.net.InetSocketAddress;

/** What a {@link NvmeQueue} needs of its transport. Only the poller thread calls the methods that are added here. */
public interface QueueConnection extends Connection {
    enum Use {
        IO,
        ADMIN,
        /** The queue stays among the pending logins, and ends with their timeout. */
        BRIEF_DISCOVERY
    }

    Transport transport();

    InetSocketAddress localAddress();

    InetSocketAddress peerAddress();

    String describeRoute();

    /** The most data that the capsule of an I/O command may hold. */
    int inCapsuleBytes();

    /** Whether a Connect command agrees with what the host asked for when it opened the connection. */
    boolean suits(int queueId, int entries);

    /** Takes the resources that only a host with access may have. Until then only the pool's first pages are usable. */
    void admit(Use use, Lane lane) throws IOException;

    void close(String reason, boolean orderly);
}
