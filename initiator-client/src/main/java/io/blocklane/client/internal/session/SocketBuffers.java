package io.blocklane.client.internal.session;

import io.blocklane.internal.verbs.Addresses;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/** A non-blocking TCP connection to a target, with a buffer for each direction. One thread uses it at a time. */
public final class SocketBuffers {
    /** The size of each buffer on a connection that moves a volume's data. */
    public static final int DATA_BYTES = 1 << 20;

    private final SocketChannel socket;
    private final ByteBuffer input;
    private final ByteBuffer output;

    public SocketBuffers(InetSocketAddress address, int typeOfService, Duration timeout, int bufferBytes)
            throws IOException {
        input = ByteBuffer.allocateDirect(bufferBytes);
        output = ByteBuffer.allocateDirect(bufferBytes);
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

    /** Bytes that are put here go out with the next {@link #send}. */
    public ByteBuffer output() {
        return output;
    }

    /** Sends as much as the socket takes now, and returns how much that was. */
    public int send() throws IOException {
        if (output.position() == 0) {
            return 0;
        }
        int sent = socket.write(output.flip());
        output.compact();
        return sent;
    }

    /** Returns the bytes that have arrived, which may be none. They are valid until the next call. */
    public ByteBuffer receive() throws IOException {
        if (socket.read(input.clear()) < 0) {
            throw new EOFException("the target at " + Addresses.format((InetSocketAddress) socket.getRemoteAddress())
                    + " closed the connection");
        }
        return input.flip();
    }

    public void watch(EventWaiter waiter) throws IOException {
        waiter.watch(socket, output.position() > 0);
    }

    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            // The descriptor is gone either way, and nothing was waiting to be sent.
        }
    }
}
