package io.blocklane.internal.server.net.tcp;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.netty.util.UncheckedBooleanSupplier;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Tells Netty where to receive a connection's next bytes. Small messages go to the poller's shared buffer, many in one
 * system call. The data of a large message goes straight to the memory of its command.
 */
final class SocketReader extends DefaultMaxMessagesRecvByteBufAllocator {
    static final int SHARED_BYTES = 256 * 1024;

    /** Enough for any header, and little enough that the data behind it is left for the next read. */
    private static final int HEADER_BYTES = 512;

    // After this many reads from one socket, or this many bytes, the thread turns to its other connections.
    private static final int READS_PER_TURN = 8;
    private static final int BYTES_PER_TURN = 2 * SHARED_BYTES;

    private final TcpConnection connection;
    private final ByteBuf shared;
    private @Nullable MemoryWindow window;
    private @Nullable ByteBuffer place;

    SocketReader(TcpConnection connection, ByteBuf shared) {
        super(READS_PER_TURN);
        this.connection = connection;
        this.shared = shared;
    }

    @Override
    public ExtendedHandle newHandle() {
        return new MaxMessageHandle() {
            @Override
            public ByteBuf allocate(ByteBufAllocator unused) {
                return nextBuffer();
            }

            @Override
            public int guess() {
                return SHARED_BYTES;
            }

            @Override
            public boolean continueReading(UncheckedBooleanSupplier mayHaveMore) {
                return totalBytesRead() < BYTES_PER_TURN && super.continueReading(mayHaveMore);
            }
        };
    }

    private ByteBuf nextBuffer() {
        place = connection.placeOfNextInput();
        if (place != null) {
            if (window == null) {
                window = new MemoryWindow(place, unused -> {});
            }
            return window.toFill(place.position(), place.limit());
        }
        int start = connection.expectsLargeMessage() ? SHARED_BYTES - HEADER_BYTES : 0;
        return shared.setIndex(start, start);
    }

    /** Returns the bytes that Netty has just read into the buffer. */
    ByteBuffer received(ByteBuf filled) {
        return place == null
                ? filled.internalNioBuffer(filled.readerIndex(), filled.readableBytes())
                : place.limit(filled.writerIndex());
    }
}
