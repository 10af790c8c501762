package io.blocklane.client.internal.iscsi;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.Command;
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
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** PDUs on a non-blocking socket. It needs no native library. */
public final class TcpWire implements Wire {
    private static final int BUFFER_BYTES = 1 << 20;
    private static final int CONTROL_RESERVE = 4096;

    private final SocketChannel socket;
    private final Selector selector;
    private final SelectionKey key;
    private final ByteBuffer input = ByteBuffer.allocateDirect(BUFFER_BYTES);
    private final ByteBuffer output = ByteBuffer.allocateDirect(BUFFER_BYTES);
    private final PduEncoder encoder = new PduEncoder();
    private @Nullable PduDecoder decoder;

    public TcpWire(InetSocketAddress address, Duration timeout) throws IOException {
        selector = Selector.open();
        socket = SocketChannel.open();
        try {
            socket.socket().connect(address, (int) timeout.toMillis());
            key = socket.setOption(StandardSocketOptions.TCP_NODELAY, true)
                    .configureBlocking(false)
                    .register(selector, SelectionKey.OP_READ);
        } catch (IOException e) {
            socket.close();
            selector.close();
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
    public void sendCommand(Pdu header, ByteBuffer immediateData, Command command) {
        send(header, immediateData);
    }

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
            throw new EOFException("the target closed the connection");
        }
        decoder.decode(input.flip());
        return sent + received;
    }

    @Override
    public void await(int millis) throws IOException {
        key.interestOps(output.position() > 0 ? SelectionKey.OP_READ | SelectionKey.OP_WRITE : SelectionKey.OP_READ);
        selector.select(ready -> {}, millis);
    }

    @Override
    public void wake() {
        selector.wakeup();
    }

    @Override
    public void forget(ByteBuffer memory) {}

    @Override
    public void close() {
        try (selector;
                socket) {
            key.cancel();
        } catch (IOException e) {
            // The descriptors are gone either way, and nothing was waiting to be sent.
        }
    }
}
