package io.blocklane.client.internal.iscsi;

import io.blocklane.client.internal.Command;
import io.blocklane.client.internal.Session;
import io.blocklane.client.internal.Sleeper;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;

/** How an iSCSI session's PDUs travel. The methods that {@link Session} also has mean the same here. */
public interface Wire {
    boolean isRdma();

    /** Whether a PDU with that much data can be sent now, and a few small ones after it. */
    boolean hasRoom(int dataBytes);

    void send(Pdu header, ByteBuffer data);

    /** Over RDMA, this also opens the command's memory to the target until {@link #finish}. False if there is no room for that. */
    boolean sendCommand(Pdu header, ByteBuffer immediateData, Command command) throws RdmaException;

    void finish(Command command);

    void use(SessionParameters parameters);

    /** Always with the same handler. */
    int poll(PduDecoder.Handler handler) throws IOException;

    void watch(Sleeper sleeper) throws IOException;

    void forgetRetiredMemory();

    void close();
}
