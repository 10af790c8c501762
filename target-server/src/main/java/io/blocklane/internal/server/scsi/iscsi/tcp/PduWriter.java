package io.blocklane.internal.server.scsi.iscsi.tcp;

import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduEncoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.net.tcp.SocketWriter;
import io.blocklane.internal.server.scsi.iscsi.session.SequenceNumbers;
import java.nio.ByteBuffer;

/** Numbers and frames a connection's outgoing PDUs. {@link SocketWriter} explains the three ways to send their data. */
final class PduWriter {
    private final SocketWriter socket;
    private final SequenceNumbers numbers;
    private final PduEncoder encoder = new PduEncoder();

    PduWriter(SocketWriter socket, SequenceNumbers numbers) {
        this.socket = socket;
        this.numbers = numbers;
    }

    void use(SessionParameters parameters) {
        encoder.use(parameters);
    }

    void copy(Pdu header, ByteBuffer data) {
        socket.copy(head(header, data), data, encoder.tail(data));
    }

    void sendInPlace(Pdu header, ByteBuffer data) {
        socket.sendInPlace(head(header, data), data, encoder.tail(data));
    }

    void sendZeroCopy(Pdu header, ByteBuffer data, long address) {
        socket.sendZeroCopy(head(header, data), data, address, encoder.tail(data));
    }

    private ByteBuffer head(Pdu header, ByteBuffer data) {
        return encoder.head(numbers.stamp(header, data.remaining()));
    }

    void whenSent(Runnable action) {
        socket.whenSent(action);
    }

    boolean trySendAll() {
        return socket.trySendAll();
    }
}
