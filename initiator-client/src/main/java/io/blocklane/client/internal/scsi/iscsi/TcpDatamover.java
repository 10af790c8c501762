package io.blocklane.client.internal.scsi.iscsi;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.SocketBuffers;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.PduEncoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Carries PDUs over a non-blocking TCP socket. This datamover needs no native library. */
public final class TcpDatamover implements Datamover {

    private static final int CONTROL_RESERVE = 4096;

    private final SocketBuffers socket;

    private final ByteBuffer output;
    private final PduEncoder encoder = new PduEncoder();
    private @Nullable PduDecoder decoder;

    public TcpDatamover(InetSocketAddress address, int typeOfService, Duration timeout) throws IOException {
        socket = new SocketBuffers(address, typeOfService, timeout, SocketBuffers.DATA_BYTES);
        output = socket.output();
    }

    @Override
    public boolean isRdma() {
        return false;
    }

    @Override
    public boolean hasRoom(int dataBytes) {
        return output.remaining() >= dataBytes + PduEncoder.MAX_OVERHEAD + CONTROL_RESERVE;
    }

    @Override
    public void send(Pdu header, ByteBuffer data) {
        output.put(encoder.head(header.withDataLength(data.remaining())));
        ByteBuffer tail = encoder.tail(data);
        output.put(data).put(tail);
    }

    @Override
    public boolean sendCommand(Pdu header, ByteBuffer immediateData, ScsiCommand command) {
        send(header, immediateData);
        return true;
    }

    @Override
    public void finish(ScsiCommand command) {}

    @Override
    public void use(SessionParameters parameters) {
        encoder.use(parameters);
        requireNonNull(decoder).use(parameters);
    }

    @Override
    public int poll(PduDecoder.Handler handler) throws IOException {
        if (decoder == null) {
            decoder = new PduDecoder(handler);
        }
        int sent = socket.send();
        ByteBuffer input = socket.receive();
        int received = input.remaining();
        decoder.decode(input);
        return sent + received;
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        socket.watch(waiter);
    }

    @Override
    public void forgetRetiredMemory() {}

    @Override
    public void close() {
        socket.close();
    }
}
