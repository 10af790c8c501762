package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.scsi.core.TaskSet;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/**
 * Moves the PDUs and data of one iSCSI connection, over TCP or iSER. Only the poller thread calls the methods that this
 * interface declares.
 */
public interface Datamover extends TaskSet.Owner {
    boolean isRdma();

    InetSocketAddress localAddress();

    InetSocketAddress peerAddress();

    /** Describes the connection's route for the log. */
    String describeRoute();

    /**
     * Sends a PDU, and takes ownership of both arguments. The datamover numbers the PDU with
     * {@link SequenceNumbers#stamp} when it is the PDU's turn to go out.
     */
    void send(Pdu header, ByteBuffer data);

    /** Creates the connection's {@link IscsiSession#TASKS} tasks. */
    TaskSet createTasks(IscsiSession session) throws IOException;

    /** Called just after the last login response was passed to {@link #send}. */
    void startFullFeature(SessionParameters parameters);

    /** Closes the connection once all queued PDUs have gone out. No more PDUs are received. */
    void finish(String reason);

    void close(String reason, boolean orderly);
}
