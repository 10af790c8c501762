package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.rdmacore.Abi.ConnParam;
import io.blocklane.internal.verbs.rdmacore.Abi.Event;
import java.nio.ByteBuffer;

/**
 * A copy of a connection manager event, which stays valid after the event is acknowledged. The RDMA READ depths are
 * from the local side's point of view.
 */
record CmEvent(
        long id,
        long listenerId,
        int type,
        int status,
        ByteBuffer privateData,
        int responderReads,
        int initiatorReads) {
    static CmEvent copyOf(long pointer) {
        ByteBuffer event = NativeMemory.view(pointer, Event.SIZE);
        ByteBuffer parameters = NativeMemory.view(pointer + Event.CONN_PARAM, ConnParam.SIZE);
        long data = parameters.getLong(ConnParam.DATA);
        byte[] copy = new byte[data == 0 ? 0 : Byte.toUnsignedInt(parameters.get(ConnParam.DATA_LENGTH))];
        if (copy.length > 0) {
            NativeMemory.view(data, copy.length).get(copy);
        }
        return new CmEvent(
                event.getLong(Event.ID),
                event.getLong(Event.LISTEN_ID),
                event.getInt(Event.TYPE),
                event.getInt(Event.STATUS),
                ByteBuffer.wrap(copy),
                Byte.toUnsignedInt(parameters.get(ConnParam.RESPONDER_RESOURCES)),
                Byte.toUnsignedInt(parameters.get(ConnParam.INITIATOR_DEPTH)));
    }

    byte[] data() {
        byte[] copy = new byte[privateData.capacity()];
        privateData.get(0, copy);
        return copy;
    }

    String describe() {
        String detail = status < 0 ? Errno.describe(status) : "status " + status;
        return LibRdmacm.CALLS.rdma_event_str(type) + " (" + detail + ")";
    }
}
