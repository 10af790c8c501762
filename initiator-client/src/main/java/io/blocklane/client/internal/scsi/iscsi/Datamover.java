package io.blocklane.client.internal.scsi.iscsi;

import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Carries an iSCSI session's PDUs over TCP or iSER. Methods that {@link ScsiTransport} also has mean the same here. */
public interface Datamover {
    boolean isRdma();

    /** Whether a PDU with {@code dataBytes} of data can be sent now, leaving room for a few control PDUs. */
    boolean hasRoom(int dataBytes);

    void send(Pdu header, ByteBuffer data);

    /**
     * Sends a SCSI Command PDU. Over RDMA, this also exposes the command's memory to the target until {@link #finish},
     * and returns false if there is no room to expose it.
     */
    boolean sendCommand(Pdu header, ByteBuffer immediateData, ScsiCommand command) throws RdmaException;

    void finish(ScsiCommand command);

    void use(SessionParameters parameters);

    /** Sends queued PDUs and delivers received ones. Every call must pass the same handler. */
    int poll(PduDecoder.Handler handler) throws IOException;

    void watch(EventWaiter waiter) throws IOException;

    void forgetRetiredMemory();

    void close();
}
