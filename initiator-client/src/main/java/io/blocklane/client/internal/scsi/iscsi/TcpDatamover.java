package io.blocklane.client.internal.scsi.iscsi;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.PduEncoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.verbs.Addresses;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Carries PDUs over a non-blocking TCP socket. This datamover needs no native library. */
public final class TcpDatamover implements Datamover {
    private static final int BUFFER_BYTES = 1 << 20;
    private static final int CONTROL_RESERVE = 4096;

    private final SocketChannel socket;

    private final ByteBuffer input = ByteBuffer.allocateDirect(BUFFER_BYTES);
    private final ByteBuffer output = ByteBuffer.allocateDirect(BUFFER_BYTES);
    private final PduEncoder encoder = new PduEncoder();
    private @Nullable PduDecoder decoder;

    public TcpDatamover(InetSocketAddress address, int typeOfService, Duration timeout) throws IOException {
        socket = SocketChannel.open();
        try {
            socket.setOption(StandardSocketOptions.IP_TOS, typeOfService)
                    .setOption(StandardSocketOptions.TCP_NODELAY, true);
            socket.socket().connect(address, (int) timeout.toMillis());
            socket.configureBlocking(false);
        } catch (IOException e) {
            socket.close();
            throw new IOException("cannot connect to " + Addresses.format(address) + ": " + e.getMessage(), e);
        }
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
        int sent = 0;
        if (output.position() > 0) {
            sent = socket.write(output.flip());
            output.compact();
        }
        int received = socket.read(input.clear());
        if (received < 0) {
            throw new EOFException("the target at " + Addresses.format((InetSocketAddress) socket.getRemoteAddress())
                    + " closed the connection");
        }
        decoder.decode(input.flip());
        return sent + received;
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        waiter.watch(socket, output.position() > 0);
    }

    @Override
    public void forgetRetiredMemory() {}

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            // The descriptor is gone either way, and nothing was waiting to be sent.
        }
    }
}
