package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.scsi.core.TaskSet;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/** How a connection's PDUs and data move. Apart from what it inherits, only the connection's thread calls it. */
public interface Datamover extends TaskSet.Owner {
    boolean isRdma();

    InetSocketAddress localAddress();

    InetSocketAddress peerAddress();

    /** For the log: how the data travels. */
    String describeRoute();

    /** Takes over both arguments. It has {@link SequenceNumbers#stamp} number the PDU when its turn comes. */
    void send(Pdu header, ByteBuffer data);

    /** Creates the connection's {@link IscsiSession#TASKS} tasks. */
    TaskSet createTasks(IscsiSession session) throws IOException;

    /** Called just after the last login response was passed to {@link #send}. */
    void startFullFeature(SessionParameters parameters);

    /** Ends the connection once what was sent has gone out. Nothing more is received. */
    void finish(String reason);

    void close(String reason, boolean orderly);
}
