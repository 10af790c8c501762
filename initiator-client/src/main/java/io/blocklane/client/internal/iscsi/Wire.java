package io.blocklane.client.internal.iscsi;

import io.blocklane.client.internal.Command;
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

    /** Over RDMA, this also opens the command's memory to the target. */
    void sendCommand(Pdu header, ByteBuffer immediateData, Command command) throws RdmaException;

    void use(SessionParameters parameters);

    /** Always with the same handler. */
    int poll(PduDecoder.Handler handler) throws IOException;

    void await(int millis) throws IOException;

    void wake();

    void forget(ByteBuffer memory);

    void close();
}
