package io.blocklane.client.internal.scsi.iscsi;

import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.session.Sleeper;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;

/** How an iSCSI session's PDUs travel. The methods that {@link ScsiTransport} also has mean the same here. */
public interface Datamover {
    boolean isRdma();

    /** Whether a PDU with that much data can be sent now, and a few small ones after it. */
    boolean hasRoom(int dataBytes);

    void send(Pdu header, ByteBuffer data);

    /** Over RDMA, this also opens the command's memory to the target until {@link #finish}. False if there is no room for that. */
    boolean sendCommand(Pdu header, ByteBuffer immediateData, ScsiCommand command) throws RdmaException;

    void finish(ScsiCommand command);

    void use(SessionParameters parameters);

    /** Always with the same handler. */
    int poll(PduDecoder.Handler handler) throws IOException;

    void watch(Sleeper sleeper) throws IOException;

    void forgetRetiredMemory();

    void close();
}
